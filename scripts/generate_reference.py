"""Writes docs/reference.md from the signatures and docstrings of the public names.

It fails if a docstring is incomplete. With --check it writes nothing, and also fails if the page is out of
date.
"""

import sys
from pathlib import Path

from api_reference.completeness import list_omissions
from api_reference.page import ReferencePage
from api_reference.public_api import load_public_objects

PAGE_PATH = Path(__file__).resolve().parent.parent / "docs" / "reference.md"

if __name__ == "__main__":
    public_objects = load_public_objects()
    page = ReferencePage(public_objects).render()
    problems = list(list_omissions(public_objects))
    if "--check" not in sys.argv:
        PAGE_PATH.write_text(page, encoding="utf-8")
    elif PAGE_PATH.read_text(encoding="utf-8") != page:
        problems.append(f"{PAGE_PATH.name} is out of date; run: make reference")
    sys.exit("\n".join(problems) or None)
