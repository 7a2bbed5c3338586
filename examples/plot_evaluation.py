"""Judging on unseen tools
=======================

The default classifier and the tracker on simulated tools, beside their baselines.
"""

import matplotlib.pyplot as plt

import sdpimage as sdp

data = sdp.make_milling(n_tools=6, duration=0.2, random_state=0)

# %%
# The row labelled as leakage shows what shuffled windows would have scored.
result = sdp.evaluate(
    {"default": sdp.make_classifier()},
    data.recordings,
    data.y,
    data.groups,
    labels=sdp.SDP_PAPER_STATES,
    leakage=True,
)
print(result)
sdp.ComparisonDisplay.from_evaluation(result)
sdp.ConfusionDisplay.from_evaluation(result, "default")
plt.show()

# %%
# The tracker also knows each tool's earlier cuts.
tracker = sdp.WearTracker([0.3, 0.5], names=["fresh", "used", "worn"])
tracking = sdp.evaluate(tracker, data.recordings, data.wear, data.groups)
print(tracking)
sdp.WearDisplay.from_evaluation(tracking)
plt.show()
