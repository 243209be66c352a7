"""Receipts: a claim with its evidence, in one file that is verified without a ledger."""
