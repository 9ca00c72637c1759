"""An agent that fails if it perceives a breeze. The environment variable FAILURE_MODE selects how.

The test expects the error to cite the line after the selected `case`.
"""

import os
import sys
import time


def act(state):
    match os.environ["FAILURE_MODE"] if state["breeze"] else None:
        case "loop":
            while True: pass  # noqa: E701  # fmt: skip
        case "hold_gil":
            return 9**9 ** (9 + len(state))
        case "sleep":
            time.sleep(99)
        case "raise":
            return 1 / 0
        case "sys_exit":
            sys.exit(0)
        case "interrupt":
            raise KeyboardInterrupt
        case "os_exit":
            os._exit(0)
        case "read_input":
            input()
        case "abort":
            os.abort()
    return "climb"
