"""The dispatcher: feeds the queues from SQL, ends stages, and repairs what was lost."""
