"""Simulates and learns games in batches, then prints the step count and the peak resident memory as JSON.

Usage: python learn_in_batches.py GAME_COUNT. It requires Linux.
"""

import json
import re
import sys
from pathlib import Path

import wumpus_markov as wm

game_count = int(sys.argv[1])
result = wm.MarkovModel().learn(wm.simulate_batches(game_count, seed=109))
peak_kibibytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
print(json.dumps({"step_count": result.total, "peak_mebibytes": peak_kibibytes / 1024}))
