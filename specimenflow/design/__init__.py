"""Recipes that meet a specification, and the next tests to run."""
