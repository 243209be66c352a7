"""Runs as files that other tools, and other ledgers, can read."""
