"""Sends the prompts through lm-deluge."""

import os

import assignment
from lm_deluge import Conversation, LLMClient
from lm_deluge.models import register_model

job = assignment.read()
os.environ["PEER_KEY"] = "x"
register_model(
    id=assignment.MODEL,
    name=assignment.MODEL,
    api_base=job.base_url,
    api_key_env_var="PEER_KEY",
    api_spec="openai",
)
client = LLMClient(
    assignment.MODEL,
    max_requests_per_minute=job.rpm or 10**7,
    max_tokens_per_minute=assignment.NO_TOKEN_LIMIT,
    max_concurrent_requests=job.concurrency,
    max_new_tokens=job.output_cap,
)
prompts = [Conversation().system(system["content"]).user(user["content"]) for system, user in job.prompts]
assignment.wait_for_start()
replies = client.process_prompts_sync(prompts, show_progress=False)
assignment.check([reply.completion for reply in replies], job)
