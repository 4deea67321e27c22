"""Contracts, row validation, batch expectations and drift."""
