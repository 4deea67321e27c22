"""Make synthetic rows for each partition from its training side."""

from specimenflow.workspace.study import Study


def run(study: Study) -> None:
    study.write_summary("generate", {"enabled": study.settings.augment.enabled})
