"""From partitions to a released model and its report."""

from prefect.states import State

from specimenflow.orchestration.publishing import announce, publish, publish_report_link
from specimenflow.orchestration.steps import stage_task, update_stage
from specimenflow.workspace.release import last_release
from specimenflow.workspace.study import Study


@stage_task
def generate(study: str) -> State:
    """Make synthetic rows, if the study asks for them."""
    return update_stage(study, "generate")


@stage_task
def augment(study: str) -> State:
    """Put the synthetic rows through their gates."""
    return update_stage(study, "augment")


@stage_task
def train(study: str) -> State:
    """Fit every model on every partition, and the candidate on all rows."""
    return update_stage(study, "train")


@stage_task
def evaluate(study: str) -> State:
    """Score and explain the held-out predictions."""
    return update_stage(study, "evaluate")


@stage_task
def report(study: str) -> State:
    """Release the candidate if it passes its gates, and write the report."""
    return update_stage(study, "report", then=_show_release)


def _show_release(study: Study) -> None:
    release = last_release(study)
    publish(study, "release", [release.verdict], {"Held-out figures": release.comparison()})
    publish_report_link(study)
    event = "model.accepted" if release.accepted else "model.rejected"
    announce(study.name, event, version=release.version, reason=release.verdict)
