"""A campaign's results as rows, in input order."""
