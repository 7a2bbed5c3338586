"""Time the live monitor's answer to each window of a simulated stream, on one core.

It exits with 1 if the 99th percentile is longer than the window itself.
"""

import sys
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from sdpimage import LiveMonitor, make_classifier, make_milling

threadpool_limits(1)
simulated = make_milling(n_tools=4, random_state=0)
model = make_classifier().fit(simulated.recordings, simulated.y)
monitor = LiveMonitor(model)
[stream] = make_milling(n_tools=1, n_cuts=1, duration=90, random_state=1).recordings

times = []
for start in range(0, stream.n_times - model.window_, model.window_):
    started = perf_counter()
    monitor.push(stream.signal[:, start : start + model.window_])
    times.append(perf_counter() - started)

median, slow = 1e3 * np.percentile(times, [50, 99])
limit = 1e3 * model.window_ / stream.sample_rate
print(f"{len(times)} windows of {stream.n_channels} channels, each {limit:.1f} ms long")
print(f"median {median:.1f} ms, 99th percentile {slow:.1f} ms")
sys.exit(bool(slow > limit))
