"""An agent that writes to standard output in every way that it can."""

import atexit
import os
import sys

print("on_import")
atexit.register(print, "at_exit")


def act(state):
    print("from_print")
    sys.__stdout__.write("from_original_stdout")
    os.system("echo from_child_process")
    return "climb"
