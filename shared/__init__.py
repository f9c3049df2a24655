"""The vocabulary and the science, used by both the producer and the workers."""
