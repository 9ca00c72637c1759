"""Measurement of the duration of one call."""

import time


def time_call(function, *arguments, clock=time.perf_counter):
    """Calls `function` with `arguments`, and returns the seconds that elapsed on `clock` and the result."""
    start_time = clock()
    result = function(*arguments)
    return clock() - start_time, result


def measure_min_seconds(function, *arguments, repeat_count=1):
    """Returns the minimum wall-clock duration of `repeat_count` calls of `function` with `arguments`."""
    return min(time_call(function, *arguments)[0] for _ in range(repeat_count))
