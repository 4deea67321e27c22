"""Prefect tasks, one for each stage. Add your own here and list it in flows/pipeline.py."""
