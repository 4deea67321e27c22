"""The report's section on synthetic rows."""

from specimenflow.reporting.blocks import Section
from specimenflow.workspace.study import Study


def report_sections(study: Study) -> list[Section]:
    return []
