"""New verdicts beside old ones."""
