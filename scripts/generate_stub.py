"""Writes python/wumpus_markov/_core.pyi from the annotations of the bindings.

With --check, it writes nothing, and fails if the stub is out of date.
"""

import importlib.machinery
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STUB_PATH = ROOT / "python" / "wumpus_markov" / "_core.pyi"


def build_generator() -> str:
    """Builds the extension with the `stubs` feature, and returns the path of the library."""
    command = ["cargo", "build", "--quiet", "-p", "wm-bindings", "--features", "stubs"]
    command += ["--message-format=json-render-diagnostics"]
    environment = {"PYO3_PYTHON": sys.executable, **os.environ, "PYO3_BUILD_EXTENSION_MODULE": "1"}
    output = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    artifacts = [message for message in map(json.loads, output.splitlines()) if "filenames" in message]
    return str(artifacts[-1]["filenames"][0])


def run_ruff(arguments: list[str], stub_text: str) -> str:
    """Returns `stub_text` as the ruff command `arguments` rewrites it."""
    command = [sys.executable, "-m", "ruff", *arguments, "--stdin-filename", str(STUB_PATH)]
    return subprocess.check_output(command, input=stub_text, cwd=ROOT, encoding="utf-8")


def generate_stub_text() -> str:
    loader = importlib.machinery.ExtensionFileLoader("_core", build_generator())
    spec = importlib.machinery.ModuleSpec("_core", loader, origin=loader.path)
    extension = importlib.util.module_from_spec(spec)
    loader.exec_module(extension)
    # The first formatting removes trailing whitespace in docstrings, for which `check` has no safe fix.
    stub_text: str = extension.generate_stub()
    for arguments in (["format"], ["check", "--fix", "--quiet"], ["format"]):
        stub_text = run_ruff(arguments, stub_text)
    return stub_text


if __name__ == "__main__":
    stub_text = generate_stub_text()
    if "--check" not in sys.argv:
        STUB_PATH.write_text(stub_text, encoding="utf-8")
    elif STUB_PATH.read_text(encoding="utf-8") != stub_text:
        sys.exit(f"{STUB_PATH.name} is out of date; run: make stub")
