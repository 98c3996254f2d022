"""The manual's output is what its commands print, and its links lead somewhere."""

import os
import re
import subprocess

import pytest

from support import analyzer
from support.paths import ROOT

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("traces/**/README.md")])
EXAMPLE = re.compile(r"^```console\n\$ (gpuanalyze .*)\n((?:.*\n)*?)```$", re.MULTILINE)
EXAMPLES = [match for page in PAGES for match in EXAMPLE.findall(page.read_text())]


@pytest.mark.parametrize(("command", "shown"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_an_example_shows_real_output(command, shown):
    path = f"{analyzer.PROGRAM.parent}:{os.environ['PATH']}"
    variables = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8"}
    assert subprocess.check_output(command, shell=True, cwd=ROOT, env=variables).decode() == shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-").lower() for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_is_short_and_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert len(readme.splitlines()) <= 120
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
