"""Flower, and the metrics that it cannot know."""
