"""The local estimate: a Gaussian process fitted to the cases, with intervals from its own errors."""
