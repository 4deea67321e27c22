"""Metrics, the model's domain and explanations."""
