"""Three kinds of image
====================

The axial force of two simulated tools, from new to failed.
"""

import matplotlib.pyplot as plt

import sdpimage as sdp

data = sdp.make_milling(n_tools=2, n_cuts=20, random_state=0)
w = sdp.make_windows(data.recordings, data.y, window=4096, max_windows=1)


def show(encoder):
    images = encoder.fit_transform(w.X[:, 2])
    sdp.GalleryDisplay.from_images(images, w.y, w.groups, labels=sdp.SDP_PAPER_STATES)
    plt.show()


# %%
# At the data set's scale, a dot pattern grows with the force.
show(sdp.SDPTransformer(scale="dataset"))

# %%
# At each window's own scale, only its shape is left.
show(sdp.SDPTransformer(scale="window"))

# %%
# The Gramian field compares each moment of the window with every other.
show(sdp.GASFTransformer(scale="dataset"))

# %%
# In the spectrogram, frequency runs down from 0 Hz.
show(sdp.STFTTransformer(scale="dataset"))
