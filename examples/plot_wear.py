"""Wear from one cut
=================

Estimate the wear of an unseen, simulated tool whose job changes from cut to cut, with
and without the cutting settings.
"""

from dataclasses import replace

import matplotlib.pyplot as plt

import sdpimage as sdp

data = sdp.make_milling(
    n_tools=8, duration=0.2, changing_jobs=True, settings=True, random_state=0
)
recordings = {
    "Without settings": [replace(cut, settings=None) for cut in data.recordings],
    "With settings": data.recordings,
}

# %%
# The first tool's ten cuts are held out. A heavier job raises the force as wear does,
# so the model that knows the job can give a narrower interval.
figure, panels = plt.subplots(1, 2, sharey=True, figsize=(8, 3), layout="constrained")
for ax, (title, cuts) in zip(panels, recordings.items(), strict=True):
    model = sdp.make_regressor().fit(cuts[10:], data.wear[10:])
    table = model.judge(cuts[:10])
    order = [cut.order for cut in cuts[:10]]
    ax.fill_between(order, table.low, table.high, alpha=0.2, label="90% interval")
    ax.plot(order, table.wear, label="estimate")
    ax.plot(order, data.wear[:10], "ko", label="true wear")
    ax.set(title=title, xlabel="Cut")
panels[0].set_ylabel("Worn area (mm²)")
panels[0].legend()
plt.show()
