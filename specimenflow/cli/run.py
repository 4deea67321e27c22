"""The `run` command."""

from typing import Annotated

from cyclopts import Parameter

from specimenflow.errors import UserError
from specimenflow.progress import log


def run(*studies: str, always: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Bring studies up to date through the Prefect flow, redoing only what has changed.

    Parameters
    ----------
    studies
        The studies to run; all of them if none is named.
    always
        Start the flow even if every stage is up to date, for the sake of tasks of your own.
    """
    from specimenflow.orchestration.running import run_studies
    from specimenflow.stages.pipeline import is_up_to_date
    from specimenflow.workspace.workspace import Workspace

    workspace = Workspace.find()
    names = workspace.names(studies)
    due = [name for name in names if always or not is_up_to_date(workspace, name)]
    failed = run_studies(workspace, due) if due else []
    for name in names:
        if name not in failed:
            log.info("%s is up to date: %s", name, workspace.study(name).reports / "report.html")
    if failed:
        raise UserError(f"{', '.join(failed)} did not finish; the reason is above.")
