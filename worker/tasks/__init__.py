"""The body of each Celery task. All are idempotent: claim, look at what is stored, work, store."""
