"""The `serve` command."""


def serve(*, port: int = 4200) -> None:
    """Start a Prefect server and UI on loopback, and run each study on its schedule.

    With PREFECT_API_URL set, the schedules go to that server instead.

    Parameters
    ----------
    port
        The port of the UI.
    """
    from specimenflow.orchestration.running import serve_studies
    from specimenflow.workspace.workspace import Workspace

    serve_studies(Workspace.find(), port)
