"""The frontier, and the audit of how it was reached."""
