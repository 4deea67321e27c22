"""The `read` section of a contract."""

from specimenflow.options import Options


class ReadSettings(Options):
    """What to tell the readers where a file is ambiguous."""

    sheets: list[str] | None = None
    encoding: str | None = None
