"""Time sdpimage beside its rivals, after checking that their outputs agree.

Run ``python benchmarks/speed.py`` on an idle machine, or name some parts. The signals
are simulated, and the networks use a GPU if there is one. It exits with 1 if a target
is missed.
"""

import argparse
import sys
from importlib import import_module

from _timing import HEADER

PARTS = ("sdp", "encoders", "cnn", "scale")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    met = []
    for part in parser.parse_args().parts:
        module = import_module(f"_speed_{part}")
        print(f"\n{getattr(module, 'HEADER', HEADER)}")
        for row in getattr(module, f"time_{part}")():
            print(row, flush=True)
            met.append(row.met)
    sys.exit(not all(met))
