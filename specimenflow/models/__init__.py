"""Estimators and their stored form."""
