"""Synthetic rows and the gates they must pass."""
