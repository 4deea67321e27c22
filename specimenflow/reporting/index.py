"""What the index page says of each study."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Listing:
    """`headline` and `tone` are those of the latest verdict; `history` has a row a version."""

    name: str
    title: str = ""
    simulated: bool = False
    unit: str | None = None
    has_report: bool = False
    headline: str = ""
    tone: str = ""
    history: list[dict[str, Any]] = field(default_factory=list)
