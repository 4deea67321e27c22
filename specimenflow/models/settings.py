"""The `train` section of a study's settings."""

from typing import Any

from pydantic import Field

from specimenflow.options import Options


class TrainSettings(Options):
    model: str = "default"
    compare: list[str] = Field(default_factory=lambda: ["mlp"])
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)
    level: float = Field(0.9, gt=0, lt=1)
    seed: int = Field(0, ge=0)
