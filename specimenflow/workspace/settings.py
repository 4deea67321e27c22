"""The contents of `params.yaml`."""

from pydantic import Field

from specimenflow.evaluation.settings import EvaluateSettings
from specimenflow.models.settings import TrainSettings
from specimenflow.options import Options
from specimenflow.quality.settings import ValidateSettings
from specimenflow.splitting.settings import SplitSettings
from specimenflow.synthesis.settings import AugmentSettings, GenerateSettings


class StudySettings(Options):
    """One section for each stage."""

    validation: ValidateSettings = Field(default_factory=ValidateSettings, alias="validate")
    split: SplitSettings = Field(default_factory=SplitSettings)
    generate: GenerateSettings = Field(default_factory=GenerateSettings)
    augment: AugmentSettings = Field(default_factory=AugmentSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    evaluate: EvaluateSettings = Field(default_factory=EvaluateSettings)
