"""The command line: reading files, submitting campaigns and presenting their results."""
