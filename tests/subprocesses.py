"""Running the programs in tests/scripts/, for tests that need a fresh process."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT_DIRECTORY = Path(__file__).parent / "scripts"


def build_script_command(script_name, *arguments):
    return [sys.executable, str(SCRIPT_DIRECTORY / f"{script_name}.py"), *map(str, arguments)]


def run_script(script_name, *arguments, **environment):
    """Runs a script with extra `environment` variables, asserts success, and returns the process."""
    command = build_script_command(script_name, *arguments)
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert process.returncode == 0, process.stderr
    return process
