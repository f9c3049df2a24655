"""Measurements of speed and accuracy. None of this is installed."""
