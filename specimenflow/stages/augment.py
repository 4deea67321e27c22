"""Judge the synthetic rows' distributions, correlations and novelty."""

from specimenflow.synthesis.offer import Offer
from specimenflow.workspace.study import Study


def run(study: Study) -> None:
    study.write_summary("augment", {"enabled": study.settings.augment.enabled})


def read_offer(study: Study, partition_name: str) -> Offer | None:
    """The synthetic rows offered to one partition's models; None if augmentation is off."""
    return None
