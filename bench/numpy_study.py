"""The study's 18 conditions in NumPy and Pillow. It prints the hash of each one's values, so that a caller can tell
that the same work was done. Usage: numpy_study.py MODEL.safetensors (fp32)"""

import hashlib
import io
import json
import sys

import numpy as np
from PIL import Image

WIDTH = 1024


def load(path):
    with open(path, "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        values = np.fromfile(file, "<f4").astype("<f2")
    header.pop("__metadata__", None)
    return values, sorted(slice(*(at // 4 for at in entry["data_offsets"])) for entry in header.values())


def planes(values):
    bits = np.pad(values.view("<u2"), (0, -values.size % WIDTH)).reshape(-1, WIDTH)
    return (bits >> 8).astype("u1"), bits.astype("u1")


def rgb(values):
    high, low = planes(values)
    return np.dstack([high, low, np.zeros_like(low)])


def encode(pixels, kind):
    payload = io.BytesIO()
    Image.fromarray(pixels).save(payload, kind, **({"quality": 100, "subsampling": 0} if kind == "JPEG" else {}))
    return payload


def through(pixels, kind):
    return np.asarray(Image.open(encode(pixels, kind)))


def join(high, low):
    return (high.astype("<u2") << 8 | low).ravel()[: baseline.size].view("<f2")


def repaired(values, statistic):
    values = values.copy()
    for layer in layers:
        part = values[layer]
        finite = np.isfinite(part)
        part[~finite] = statistic(part[finite].astype("f8"))
    return values


def clipped(values, bounds):
    result = values.copy()
    for layer in layers:
        part = values[layer].astype("f8")
        result[layer] = part.clip(*bounds(part))
    moved = result != values
    for changes in values[moved], result[moved], result[moved].astype("f8") - values[moved]:
        np.histogram(changes.astype("f8"), 32)
    return result


def report(values, as_png=True):
    if as_png:
        encode(rgb(values), "PNG")
    before, after = baseline.astype("f8"), values.astype("f8")
    flipped = baseline.view("<u2") ^ values.view("<u2")
    for layer in layers:
        finite = np.abs(after[layer][np.isfinite(after[layer])])
        for mask in 0x8000, 0x7C00, 0x03FF:
            np.count_nonzero(flipped[layer] & mask)
        np.count_nonzero(finite > 10 * np.abs(before[layer]).max())
        np.count_nonzero(np.isnan(after[layer]))
    for series in before, after, after - before:
        np.histogram(series[np.isfinite(series)], 32)
    print(hashlib.sha256(values).hexdigest())


def deviations(count):
    return lambda part: part.mean() + part.std() * np.array([-count, count])


def percentiles(low, high):
    return lambda part: np.percentile(part, [low, high])


np.seterr(invalid="ignore")
baseline, layers = load(sys.argv[1])
report(baseline)
decoded = through(rgb(baseline), "JPEG")
raw = join(decoded[..., 0], decoded[..., 1])
report(raw, as_png=False)
repairs = [repaired(raw, statistic) for statistic in (lambda _: 0, np.median, np.mean)]
for values in repairs:
    report(values)
for values in repairs:
    for bounds in deviations(6), deviations(5), percentiles(0.01, 99.99), percentiles(0.1, 99.9):
        report(clipped(values, bounds))
high, low = planes(baseline)
report(join(through(high, "PNG"), through(low, "JPEG")), as_png=False)
