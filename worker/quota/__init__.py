"""One limiter per model or account, shared by all workers."""
