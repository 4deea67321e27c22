"""The `generate` and `augment` sections of a study's settings."""

from specimenflow.options import Options


class GenerateSettings(Options):
    seed: int = 0


class AugmentSettings(Options):
    enabled: bool = False
