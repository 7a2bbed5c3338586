"""Searching for lag and gain
==========================

Both criteria over the SDP paper's grid, on simulated tools. No classifier is trained.
A winner on the edge of the grid is pointed out, since a better one may lie beyond it.
"""

import matplotlib.pyplot as plt

import sdpimage as sdp

data = sdp.make_milling(n_tools=6, random_state=0)
w = sdp.make_windows(data.recordings, data.y, max_windows=2)
encoder = sdp.SDPTransformer(scale="dataset", image_size=64)

for criterion in ("correlation", "contrast"):
    search = sdp.SDPSearch(encoder, criterion=criterion).fit(w.X, w.y, groups=w.groups)
    print(criterion, search.best_params_, search.on_edge_)
    sdp.SearchDisplay.from_estimator(search)
plt.show()
