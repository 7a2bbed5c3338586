"""Wear from images, and a new condition
=====================================

A network estimates the wear of simulated tools that it has not seen. Then the signals
double, as under a heavier cut, and a warm start on two tools mends the estimates.
"""

import matplotlib.pyplot as plt
import numpy as np

import sdpimage as sdp

data = sdp.make_milling(n_tools=12, random_state=0)
w = sdp.make_windows(data.recordings, data.wear, data.groups, max_windows=1)
tools = np.unique(w.groups)
train, new, test = (np.isin(w.groups, part) for part in np.split(tools, [7, 9]))

encoder = sdp.SDPTransformer(image_size=32, scale="dataset").fit(w.X[train])
usual, heavier = encoder.transform(w.X), encoder.transform(2 * w.X)

model = sdp.CNNRegressor(warm_start=True, random_state=0).fit(usual[train], w.y[train])
estimates = {
    "Unseen tools": model.predict(usual[test]),
    "Heavier cuts": model.predict(heavier[test]),
}
model.fit(heavier[new], w.y[new])
estimates["After a warm start"] = model.predict(heavier[test])

_, axes = plt.subplots(1, 3, figsize=(9, 3.2), sharey=True, layout="constrained")
for ax, (name, estimate) in zip(axes, estimates.items(), strict=True):
    error = np.abs(estimate - w.y[test]).mean()
    print(f"{name}: off by {error:.3f} mm on average (simulated)")
    ax.scatter(w.y[test], estimate, s=8)
    ax.axline((0, 0), slope=1, color="0.6")
    ax.set(title=name, xlabel="Simulated wear, mm")
axes[0].set_ylabel("Estimate, mm")
plt.show()
