"""Partitions that keep groups whole, and their balance."""
