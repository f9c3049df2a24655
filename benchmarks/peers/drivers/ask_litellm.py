"""Sends the prompts through LiteLLM's Router."""

import asyncio

import assignment
import litellm

job = assignment.read()
litellm.disable_hf_tokenizer_download = True
litellm.suppress_debug_info = True

deployment = {"model": f"openai/{assignment.MODEL}", "api_base": job.base_url, "api_key": "x"}
options = {}
if job.rpm:
    # It would derive a cap on parallel calls from the rpm, and reject calls beyond it.
    deployment |= {"rpm": job.rpm, "max_parallel_requests": 10**6}
    options = {"optional_pre_call_checks": ["enforce_model_rate_limits"], "redis_url": job.redis_url}


async def ask_all() -> list[str]:
    router = litellm.Router(model_list=[{"model_name": "m", "litellm_params": deployment}], **options)
    waiting, replies = iter(job.prompts), []

    async def ask(messages: list[dict[str, str]]) -> str:
        while True:
            try:
                reply = await router.acompletion(model="m", messages=messages, max_tokens=job.output_cap)
                return reply.choices[0].message.content
            except (litellm.RateLimitError, litellm.types.router.RouterRateLimitError):
                await asyncio.sleep(1)  # at a limit the Router raises, and leaves the waiting to its caller

    async def take_turns() -> None:
        for messages in waiting:
            replies.append(await ask(messages))

    assignment.wait_for_start()
    await asyncio.gather(*(take_turns() for _ in range(job.concurrency)))
    return replies


assignment.check(asyncio.run(ask_all()), job)
