"""Forks while a thread runs the model method named by the argument.

The child calls `evaluate` and then `learn`, and prints "ok" or the error for each.
"""

import os
import signal
import sys
import threading
import time

import wumpus_markov as wm

large_log = wm.simulate(300_000, agent="random")
small_log = wm.simulate(9)
model = wm.MixtureModel()
model.learn(small_log)
thread = threading.Thread(target=getattr(model, sys.argv[1]), args=(large_log,), daemon=True)
thread.start()
# After 0.1 s of CPU time, the thread holds the model's lock.
while time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) < 0.1:
    time.sleep(0.01)
if not os.fork():
    signal.alarm(60)  # Kills the child if it deadlocks.
    for method in (model.evaluate, model.learn):
        try:
            print("ok" if method(small_log).total == len(small_log) else "wrong total", flush=True)
        except wm.ArgumentError as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
os._exit(0)
