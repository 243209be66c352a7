"""Recording from inside another harness, while it runs."""
