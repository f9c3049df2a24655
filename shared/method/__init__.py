"""The method as pure functions: prompts, replies, consensus, ranking and selection."""
