"""Sends the prompts through lm-deluge."""

import os

import assignment
from lm_deluge import Conversation, LLMClient, Message
from lm_deluge.models import register_model
from lm_deluge.prompt import Text


class PlainMessage(Message):
    """Sent as one string, as the others send it. The simulator does not read a list of parts."""

    def oa_chat(self) -> dict[str, str]:
        return {"role": self.role, "content": self.parts[0].text}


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
    max_attempts=assignment.ATTEMPTS,
)
prompts = [
    Conversation([PlainMessage(each["role"], [Text(each["content"])]) for each in messages])
    for messages in job.prompts
]
assignment.wait_for_start()
replies = client.process_prompts_sync(prompts, show_progress=False)
assignment.check([reply.completion for reply in replies], job)
