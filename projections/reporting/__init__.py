"""Rates, estimators and usage, for groups that never mix conditions."""
