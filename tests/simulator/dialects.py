"""Each provider's field rules, error bodies and usage fields.

Written from the providers' documentation and not from the presets, so that a wrong preset fails a test.
"""

import msgspec


class Dialect(msgspec.Struct, frozen=True, kw_only=True):
    errors: dict[str, tuple[int, dict]]  # kind -> status, fields of the body's "error"
    cap_fields: tuple[str, ...] = ("max_tokens",)
    default_cap: int = 4096
    temperatures: tuple[float, float] = (0, 2)
    json_needs_the_word: bool = False
    default_seed: int | None = None
    takes_seed: bool = False
    counts: str = "used"  # against TPM: "used"; "cap"; or "reserved", the cap until the call ends
    pools_models: bool = False


def _error(status, message, **fields):
    return status, {"message": message, **fields}


_BAD_KEY = "Incorrect API key provided: {key}"

DIALECTS = {
    "openai": Dialect(
        cap_fields=("max_tokens", "max_completion_tokens"),
        takes_seed=True,
        errors={
            "bad_key": _error(401, _BAD_KEY, type="invalid_request_error", code="invalid_api_key"),
            "no_balance": _error(429, "You exceeded your current quota", type="insufficient_quota"),
            "rate_limited": _error(429, "Rate limit reached", type="requests", code="rate_limit_exceeded"),
            "overloaded": _error(503, "The engine is currently overloaded", type="server_error"),
            "server_error": _error(500, "The server had an error", type="server_error"),
            "filtered": _error(400, "The prompt was filtered", code="content_filter"),
            "too_long": _error(400, "The input is too long", code="context_length_exceeded"),
            "unknown_model": _error(404, "The model does not exist", code="model_not_found"),
            "bad_request": _error(400, "{problem}", type="invalid_request_error"),
        },
    ),
    "moonshot": Dialect(
        cap_fields=("max_completion_tokens",),
        default_cap=131_072,
        temperatures=(1, 1),
        json_needs_the_word=True,
        counts="cap",
        pools_models=True,
        errors={
            "bad_key": _error(401, _BAD_KEY, type="incorrect_api_key_error"),
            "no_balance": _error(429, "Your account is suspended", type="exceeded_current_quota_error"),
            "rate_limited": _error(429, "Your account reached its limit", type="rate_limit_reached_error"),
            "overloaded": _error(429, "The engine is overloaded", type="engine_overloaded_error"),
            "server_error": _error(500, "Internal error", type="server_error"),
            "filtered": _error(400, "The request was considered high risk", type="content_filter"),
            "too_long": _error(400, "Input token length too long", type="invalid_request_error"),
            "unknown_model": _error(404, "Not found the model", type="resource_not_found_error"),
            "bad_request": _error(400, "{problem}", type="invalid_request_error"),
        },
    ),
    "dashscope": Dialect(
        cap_fields=("max_tokens", "max_completion_tokens"),
        default_cap=32_768,
        temperatures=(0, 1.999),
        json_needs_the_word=True,
        takes_seed=True,
        default_seed=1234,
        errors={
            "bad_key": _error(401, _BAD_KEY, code="invalid_api_key"),
            "no_balance": _error(429, "The prepaid bill is overdue", code="PrepaidBillOverdue"),
            "rate_limited": _error(429, "You exceeded your current quota", code="insufficient_quota"),
            "overloaded": _error(503, "Model is unavailable", code="ModelUnavailable"),
            "server_error": _error(500, "An internal error has occurred", code="internal_error"),
            "filtered": _error(400, "Inappropriate content", code="data_inspection_failed"),
            "too_long": _error(400, "Range of input length should be less", code="invalid_parameter_error"),
            "unknown_model": _error(404, "The model does not exist", code="model_not_found"),
            "bad_request": _error(400, "{problem}", code="invalid_parameter_error"),
        },
    ),
    "deepseek": Dialect(
        default_cap=8192,
        json_needs_the_word=True,
        errors={
            "bad_key": _error(401, _BAD_KEY, type="authentication_error", code="invalid_request_error"),
            "no_balance": _error(402, "Insufficient Balance", type="unknown_error"),
            "rate_limited": _error(429, "Too many requests", type="rate_limit_error"),
            "overloaded": _error(503, "Server overloaded", code="invalid_request_error"),
            "server_error": _error(500, "Server error", code="invalid_request_error"),
            "filtered": _error(400, "Content Exists Risk", code="invalid_request_error"),
            "too_long": _error(400, "Over the maximum context length", code="invalid_request_error"),
            "unknown_model": _error(400, "The supported API model names are", code="invalid_request_error"),
            "bad_request": _error(422, "{problem}", code="invalid_request_error"),
        },
    ),
    "ark": Dialect(
        cap_fields=("max_tokens", "max_completion_tokens"),
        counts="reserved",
        errors={
            "bad_key": _error(401, _BAD_KEY, code="AuthenticationError"),
            "no_balance": _error(429, "The set inference limit is reached", code="SetLimitExceeded"),
            "rate_limited": _error(429, "Limit exceeded", code="RateLimitExceeded.EndpointRPMExceeded"),
            "overloaded": _error(429, "The service is overloaded", code="ServerOverloaded"),
            "server_error": _error(500, "Internal error", code="InternalServiceError"),
            "filtered": _error(400, "Sensitive input", code="InputTextSensitiveContentDetected"),
            "too_long": _error(400, "Too many tokens", code="OutofContextError"),
            "unknown_model": _error(404, "No such model", code="InvalidEndpointOrModel.NotFound"),
            "bad_request": _error(400, "{problem}", code="InvalidParameter"),
        },
    ),
    "zhipu": Dialect(
        default_cap=65_536,
        temperatures=(0, 1),
        errors={
            "bad_key": _error(401, _BAD_KEY, code="1002"),
            "no_balance": _error(429, "余额不足", code="1113"),
            "rate_limited": _error(429, "并发数过高", code="1302"),
            "overloaded": _error(429, "访问量过大", code="1305"),
            "server_error": _error(500, "网络错误", code="1234"),
            "filtered": _error(400, "敏感内容", code="1301"),
            "too_long": _error(400, "Prompt 超长", code="1261"),
            "unknown_model": _error(400, "模型不存在", code="1211"),
            "bad_request": _error(400, "{problem}", code="1214"),
        },
    ),
}


def thinks(provider, request):
    """Thinking is on unless the request turns it off in this provider's way."""
    if provider == "dashscope":
        return request.get("enable_thinking", True)
    if provider in ("deepseek", "ark", "zhipu"):
        return request.get("thinking") != {"type": "disabled"}
    return True


def output_cap(dialect, request):
    """A cap in a field that the provider does not read is ignored."""
    return next((request[field] for field in dialect.cap_fields if field in request), dialect.default_cap)


def request_problem(provider, request, prompt):
    dialect = DIALECTS[provider]
    lowest, highest = dialect.temperatures
    if not lowest <= request.get("temperature", highest) <= highest:
        return "invalid temperature"
    if "max_tokens" in request and "max_completion_tokens" in request:
        return "max_tokens and max_completion_tokens cannot both be set"
    if "response_format" in request:
        if dialect.json_needs_the_word and "json" not in prompt.lower():
            return "the messages must contain the word json to use response_format"
        if provider == "dashscope" and thinks(provider, request):
            return "json mode is not supported when enable_thinking is true"
    if request["model"].startswith("glm-5.3") and not thinks(provider, request):
        return "thinking cannot be disabled for this model"
    return None


def usage_fields(provider, tokens_in, tokens_out, cached):
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
    usage["total_tokens"] = tokens_in + tokens_out
    if provider == "deepseek":
        return usage | {"prompt_cache_hit_tokens": cached, "prompt_cache_miss_tokens": tokens_in - cached}
    if provider == "moonshot":
        return usage | {"cached_tokens": cached}
    return usage | {"prompt_tokens_details": {"cached_tokens": cached}}
