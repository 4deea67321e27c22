"""The `split` section of a study's settings."""

from specimenflow.options import Options


class SplitSettings(Options):
    folds: int = 5
    seed: int = 0
