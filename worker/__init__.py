"""The Celery worker: tasks, providers, quota, local models and the retrieval service."""
