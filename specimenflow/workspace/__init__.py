"""Settings, paths, DVC and model versions."""
