"""The SQL store: the only truth about work, replies and money."""
