"""The live monitor
================

Two simulated recordings, replayed chunk by chunk.
"""

import numpy as np

from sdpimage import LiveMonitor, make_classifier, make_milling

simulated = make_milling(n_tools=8, duration=0.3, random_state=0)
model = make_classifier().fit(simulated.recordings[10:], simulated.y[10:])
monitor = LiveMonitor(model)

# The first and the last cut of the tool that the model has not seen.
for index in (0, 9):
    recording = simulated.recordings[index]
    print(f"{recording.name}, truly {simulated.y[index]}:")
    monitor.reset()
    for chunk in np.array_split(recording.signal, 4, axis=-1):
        windows = monitor.push(chunk)
        print(f"  {len(windows)} more windows, so far {monitor.verdict}")
    print(f"  in batch: {model.predict([recording])[0]}")
