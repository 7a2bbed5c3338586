"""Where the network looked
========================

Simulated forces, in which a chipped edge knocks on one channel. The network is told
only which recordings are chipped, and ``explain`` finds the knocks.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

import sdpimage as sdp

rng = np.random.default_rng(0)
knock = np.sin(2 * np.arange(48)) * np.exp(-np.arange(48) / 24)


def record(state):
    signal = np.sin(np.arange(2048) / 8 + rng.uniform(0, 6, (2, 1)))
    signal += rng.normal(scale=0.1, size=signal.shape)
    if state == "chipped":
        for start in np.arange(0, 2048, 512) + rng.integers(30, 430, 4):
            signal[1, start : start + 48] += 2 * knock
    return sdp.Recording(signal, channels=["Fx", "Fy"], sample_rate=10_000)


states = ["sound", "chipped"] * 10
encoder = sdp.CWTTransformer(dynamic_range=35, image_size=112, scale="dataset")
model = sdp.RecordingClassifier(
    make_pipeline(encoder, sdp.CNNClassifier(random_state=0))
)
model.fit([record(state) for state in states], states)

explanation = sdp.explain(model, record("chipped"))
sdp.ExplanationDisplay.from_explanation(explanation)
plt.show()
