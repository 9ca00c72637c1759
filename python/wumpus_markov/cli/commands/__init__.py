"""One module for each command. The docstring of its `run_*` function is the help text of the command."""
