"""The `evaluate` section of a study's settings."""

from specimenflow.options import Options


class EvaluateSettings(Options):
    seed: int = 0
