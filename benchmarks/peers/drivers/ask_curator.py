"""Sends the prompts through Curator."""

import os
import sysconfig

import assignment

# Its constructor would download the tokenizer that LiteLLM ships.
os.environ["TIKTOKEN_CACHE_DIR"] = f"{sysconfig.get_path('purelib')}/litellm/litellm_core_utils/tokenizers"

from bespokelabs import curator

job = assignment.read()


class Ask(curator.LLM):
    def prompt(self, row: dict) -> list[dict[str, str]]:
        return row["messages"]

    def parse(self, row: dict, response: str) -> dict[str, str]:
        return {"reply": response}


ask = Ask(
    model_name=assignment.MODEL,
    backend="openai",
    generation_params={"max_tokens": job.output_cap},
    backend_params={
        "base_url": job.base_url,
        "api_key": "x",
        "max_requests_per_minute": job.rpm or 10**7,
        "max_tokens_per_minute": assignment.NO_TOKEN_LIMIT,
        "max_concurrent_requests": job.concurrency,
        "max_retries": assignment.ATTEMPTS,
        "require_all_responses": False,
    },
)
assignment.wait_for_start()
answered = ask([{"messages": messages} for messages in job.prompts], working_dir="curator")
assignment.check(list(answered.dataset["reply"]), job)
