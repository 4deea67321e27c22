"""The `fingerprint` command."""


def fingerprint() -> None:
    """Tell DVC which stages' library code has changed. `specimenflow run` does this by itself."""
    from specimenflow.workspace.fingerprints import refresh_fingerprints
    from specimenflow.workspace.workspace import Workspace

    refresh_fingerprints(Workspace.find().root)
