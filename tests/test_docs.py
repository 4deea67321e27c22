"""Runs the `console` and `python` blocks of the manual in a workspace with the concrete example."""

import re
import shlex
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(console|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_examples_run(page, concrete_lab, tmp_path):
    lab = concrete_lab.copy(tmp_path / "lab")
    for language, text in blocks(page):
        if language == "console":
            for command in re.findall(r"^\$ (.+)", text.replace("\\\n", " "), re.M):
                lab.call(*shlex.split(command, comments=True))
    if program := "\n".join(text for language, text in blocks(page) if language == "python"):
        lab.call(sys.executable, "-c", program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
