"""The manual's examples run, their documented output is real, and its internal links resolve."""

import doctest
import importlib
import re
import shlex
from functools import cache
from pathlib import Path

import pytest

import wumpus_markov as wm
from wumpus_markov.cli import main

ROOT = Path(__file__).parent.parent
SOURCE_DIRECTORY = ROOT / "python"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK_TARGET = re.compile(r"\]\((?!https?://)([^)#]*)(?:#([^)]*))?\)")
TERMINAL_WIDTH = 100


def list_modules_with_examples():
    """Returns the names of the modules whose source, or whose stub for `_core`, has a doctest."""
    return [
        ".".join(path.relative_to(SOURCE_DIRECTORY).with_suffix("").parts)
        for pattern in ("*.py", "_core.pyi")
        for path in sorted(SOURCE_DIRECTORY.rglob(pattern))
        if ">>> " in path.read_text("utf-8")
    ]


def read_prose(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


@cache
def list_anchors(page):
    """Returns the anchors that GitHub generates for the headings of `page`."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def example_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", str(TERMINAL_WIDTH))


@pytest.mark.usefixtures("example_environment")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_runs_the_examples(page, capsys):
    """A block marked `text output` holds what the Python block before it prints."""
    namespace = {"__name__": "example"}
    for language, code in CODE_BLOCK.findall(page.read_text("utf-8")):
        match language:
            case "python":
                capsys.readouterr()
                exec(compile(code, page.name, "exec"), namespace)
            case "text output":
                assert capsys.readouterr().out == code
            case "sh":
                for line in re.findall(r"^wumpus-markov (?!play).*", code, re.MULTILINE):
                    assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.usefixtures("example_environment")
@pytest.mark.parametrize("module_name", list_modules_with_examples())
def test_docstring_examples_give_their_output(module_name):
    results = doctest.testmod(importlib.import_module(module_name), globs={"wm": wm}, report=False)
    assert results.attempted > 0
    assert results.failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_internal_links_resolve(page):
    broken_links = []
    for path, anchor in LINK_TARGET.findall(read_prose(page)):
        target = page.parent / path if path else page
        if not target.is_file() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    assert broken_links == []


def test_readme_links_to_every_page():
    linked_paths = {ROOT / path for path, _ in LINK_TARGET.findall(read_prose(ROOT / "README.md"))}
    assert [page.name for page in PAGES[1:] if page not in linked_paths] == []
