"""Turns a file and its options into a sealed campaign."""
