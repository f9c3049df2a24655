"""Measured cases, the immutable views of them, and retrieval."""
