"""Reads every scalar under a folder with TensorBoard's own Python readers, and prints the seconds that one took.

`accumulator` is EventAccumulator without sampling, which keeps the points, as an import does. `loader` is the quickest
way to the values: LegacyEventFileLoader, which parses each event, converts none, and keeps nothing.
"""
import glob
import importlib.util
import json
import os
import sys
import time

import tensorboard
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader


def accumulator(run):
    events = EventAccumulator(run, size_guidance={"scalars": 0}).Reload()
    return (point.value for tag in events.Tags()["scalars"] for point in events.Scalars(tag))


def loader(run):
    for file in glob.glob(os.path.join(run, "*tfevents*")):
        for event in LegacyEventFileLoader(file).Load():
            for value in event.summary.value:
                yield value.simple_value


read = {"accumulator": accumulator, "loader": loader}[sys.argv[1]]
has_tensorflow = importlib.util.find_spec("tensorflow") is not None
if has_tensorflow:
    # TensorBoard would load it at the first record, inside the timing.
    import tensorflow  # noqa: F401

points, total, began = 0, 0.0, time.perf_counter()
for run in sorted(glob.glob(os.path.join(sys.argv[2], "*"))):
    for value in read(run):
        points += 1
        total += value
seconds = time.perf_counter() - began
print(json.dumps({"seconds": seconds, "points": points, "total": total, "version": tensorboard.__version__, "hasTensorflow": has_tensorflow}))
