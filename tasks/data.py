"""From raw files to partitions."""

from prefect.states import State

from specimenflow.orchestration.publishing import announce
from specimenflow.orchestration.steps import stage_task, update_stage
from specimenflow.workspace.study import Study


@stage_task
def snapshot(study: str) -> State:
    """Take the raw files that have finished arriving."""
    return update_stage(study, "snapshot")


@stage_task
def ingest(study: str) -> State:
    """Read the files into one table."""
    return update_stage(study, "ingest", then=_announce_unreadable_files)


@stage_task
def validate(study: str) -> State:
    """Quarantine bad rows and hold suspicious batches."""
    return update_stage(study, "validate", then=_announce_held_batches)


@stage_task
def split(study: str) -> State:
    """Choose balanced partitions that keep groups whole."""
    return update_stage(study, "split")


def _announce_unreadable_files(study: Study) -> None:
    for file, reason in study.summary("ingest")["unreadable"].items():
        announce(study.name, "file.unreadable", file=file, reason=reason)


def _announce_held_batches(study: Study) -> None:
    for batch in study.summary("validate")["held"]:
        announce(study.name, "batch.held", **batch)
