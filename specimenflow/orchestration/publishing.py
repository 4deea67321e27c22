"""Artifacts and events for the Prefect UI. These names are public."""

import os
import re
from typing import Any

from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.events import emit_event

from specimenflow.orchestration.server import REPORTS_URL
from specimenflow.workspace.study import Study

_MOST_ROWS = 200


def announce(study: str, event: str, **details: Any) -> None:
    """Emit `specimenflow.<event>`, which a Prefect automation can notify on."""
    resource = {
        "prefect.resource.id": f"specimenflow.study.{study}",
        "prefect.resource.name": study,
    }
    emit_event(f"specimenflow.{event}", resource, payload=details)


def publish_summary(study: Study, stage: str) -> None:
    """Show a stage's notes and tables, if it has any."""
    summary = study.summary(stage)
    if summary["notes"] or summary.get("tables"):
        lines = filter(None, [summary.get("headline"), *summary["notes"]])
        publish(study, stage, list(lines), summary.get("tables", {}))


def publish(
    study: Study, name: str, sentences: list[str], tables: dict[str, list[dict[str, Any]]]
) -> None:
    """Show sentences and tables as one artifact. Prefect keeps its history under its key."""
    parts = [_as_text(sentence) for sentence in sentences]
    for caption, rows in tables.items():
        if rows:
            lines = [rows[0], *([row.get(key) for key in rows[0]] for row in rows[:_MOST_ROWS])]
            table = ["| " + " | ".join(map(_as_text, line)) + " |" for line in lines]
            table.insert(1, "|" + " --- |" * len(rows[0]))
            parts += [f"### {_as_text(caption)}", "\n".join(table)]
        if len(rows) > _MOST_ROWS:
            parts.append(f"The first {_MOST_ROWS} of {len(rows)} rows are shown.")
    create_markdown_artifact("\n\n".join(parts), key=_key(study, name))


def publish_report_link(study: Study) -> None:
    """Link to the report where this workspace's server shows it; otherwise give its path."""
    if reports := os.environ.get(REPORTS_URL):
        link = f"{reports}/{study.name}/report.html"
        create_link_artifact(link, "Open the report", key=_key(study, "report"))
    else:
        publish(study, "report", [f"The report is {study.reports / 'report.html'}"], {})


def _key(study: Study, name: str) -> str:
    return f"{study.name}-{name}".lower().replace("_", "-")


def _as_text(value: Any) -> str:
    """Markdown that shows `value` as it is, with no markup, link or image."""
    if value is None:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else " ".join(str(value).split())
    # An invisible word joiner keeps an address from becoming a link by itself.
    text = re.sub(r"(?i)(:(?=//)|\bwww(?=\.)|@)", "\\1\N{WORD JOINER}", text)
    return re.sub(r"([\\`*_\[\]<>|#!&~:$@])", r"\\\1", text)
