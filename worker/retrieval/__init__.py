"""Retrieval of evidence, in process or through the HTTP service."""
