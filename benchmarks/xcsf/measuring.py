"""Time one training run in this process, and print its figures as JSON. Linux only."""

import ctypes
import gc
import json
import re
import time
from pathlib import Path

from benchmarks.xcsf.tasks import TASKS, score

_WARM_UP_TRIALS = 1000


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(name, seed, trainer):
    """``trainer(trials)`` prepares the data, and gives a function that trains and returns (predict, rules)."""
    trainer(min(_WARM_UP_TRIALS, TASKS[name].trials // 10))()
    train = trainer(TASKS[name].trials)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would hide what training takes
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _megabytes("VmRSS"), time.process_time()
    predict, rules = train()
    seconds, peak = time.process_time() - start, _megabytes("VmHWM")
    figures = {"seconds": seconds, "training_mb": peak - before, "process_mb": peak, "rules": rules}
    print(json.dumps({"score": score(name, seed, predict), **figures}))
