"""Prefect flows: they chain the tasks."""
