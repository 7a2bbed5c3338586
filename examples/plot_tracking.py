"""When to change a tool
=====================

Follow simulated tools whose job changes from cut to cut, and see what an earlier alarm
costs.
"""

import matplotlib.pyplot as plt

import sdpimage as sdp

data = sdp.make_milling(
    n_tools=6,
    n_cuts=16,
    duration=0.1,
    changing_jobs=True,
    settings=True,
    random_state=0,
)
tracker = sdp.WearTracker([0.3, 0.6], features=None)

# %%
# Each tool is followed by a tracker that was trained on other tools. The last printed
# table shows how ``max_risk`` trades late alarms against tool life.
result = sdp.evaluate(tracker, data.recordings, data.wear, cv=3)
print(result)
sdp.WearDisplay.from_evaluation(result, n_columns=3)

# %%
# The cuts that the first tool has left, as they were foretold at each of its cuts.
table = tracker.fit(data.recordings[16:], data.wear[16:]).track(data.recordings[:16])
worn_at = table.order[data.wear[:16] >= 0.6].min()

figure, ax = plt.subplots(figsize=(5, 3), layout="constrained")
ax.fill_between(table.order, table.cuts_left_low, table.cuts_left_high, alpha=0.2)
ax.plot(table.order, table.cuts_left, label="Foretold, with its 90% interval")
ax.plot(table.order, (worn_at - table.order).clip(0), "k.", label="True")
ax.set(xlabel="Cut", ylabel="Cuts left")
ax.legend()
plt.show()
