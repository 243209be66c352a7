"""Formulas on counts, with no ledger in sight."""
