"""Read damaged copies of files under a cap on memory, and print what came of each.

It runs in a process of its own, so that a crash or a hang fails one test.
"""

import json
import sys
from pathlib import Path

import numpy as np
import psutil

import sdpimage

EXTRA_BYTES = 2**31
SPLINTERS = [
    b"\xff" * 4,
    b"\x00" * 4,
    b"\xff\xff\xff\x7f",
    b'"',
    b"\n",
    b";",
    b"9" * 400,
]


def mutate(data, rng):
    # Headers and directories lie at the ends.
    place = int(len(data) * rng.beta(0.5, 0.5)) % len(data)
    splinter = SPLINTERS[rng.integers(len(SPLINTERS))]
    head, tail = data[:place], data[place:]
    kinds = {
        "cut": head,
        "flip": head + bytes([tail[0] ^ 1 << rng.integers(8)]) + tail[1:],
        "overwrite": head + splinter + tail[len(splinter) :],
        "insert": head + splinter + tail,
        "drop": head + tail[rng.integers(1, 20) :],
    }
    kind = list(kinds)[rng.integers(len(kinds))]
    return kind, kinds[kind]


def numbers(path):
    if path.stem == "model":
        return sdpimage.load_model(path).transform(
            np.sin(np.arange(128)).reshape(2, -1)
        )
    if path.stem == "manifest":
        return np.array([r.signal[0] for r in sdpimage.read_manifest(path).recordings])
    return sdpimage.read_recording(path).signal


def outcome(path, expected):
    try:
        result = numbers(path)
    except ValueError as error:
        is_clear = path.name in str(error) and not str(error).endswith(": .")
        return "refused" if is_clear else repr(error)
    except Exception as error:
        return repr(error)
    if np.array_equal(result, expected):
        return "same"
    return "other" if np.isfinite(result).all() else "not finite"


if __name__ == "__main__":
    import resource  # Windows lacks it.

    count, *paths = sys.argv[1:]
    expected = {path: numbers(path) for path in map(Path, paths)}
    cap = psutil.Process().memory_info().data + EXTRA_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    for path in expected:
        whole = path.read_bytes()
        for seed in range(int(count)):
            kind, damaged = mutate(whole, np.random.default_rng(seed))
            path.write_bytes(damaged)
            print(path.name, seed, file=sys.stderr, flush=True)
            print(json.dumps([path.name, seed, kind, outcome(path, expected[path])]))
            assert path.read_bytes() == damaged
        path.write_bytes(whole)
