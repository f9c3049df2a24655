"""Follows a campaign from the terminal: progress, the quote, consent and the outcome."""
