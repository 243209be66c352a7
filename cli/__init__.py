"""The command line. It formats what the other two layers compute, and holds no rule."""
