"""Six kinds of image
==================

What each encoder makes of one signal, and how the images change as a tool wears.
"""

import matplotlib.pyplot as plt
import numpy as np

import sdpimage as sdp

# %%
# The signal is a steady 40 Hz tone with one short burst at 300 Hz. In the lower three
# images both axes are time, so the burst draws a cross.
rate = 1000
time = np.arange(512) / rate
burst = np.sin(2 * np.pi * 300 * time) * np.exp(-(((time - 0.35) / 0.02) ** 2))
signal = np.sin(2 * np.pi * 40 * time) + 1.5 * burst
signal += np.random.default_rng(0).normal(scale=0.03, size=512)
encoders = {
    "SDP": sdp.SDPTransformer(dot_size=2),
    "STFT": sdp.STFTTransformer(frame_length=64, hop=8, n_fft=256, dynamic_range=50),
    "CWT": sdp.CWTTransformer(dynamic_range=40),
    "GASF": sdp.GASFTransformer(image_size=None),
    "Recurrence": sdp.RecurrenceTransformer(image_size=None),
    "MTF": sdp.MTFTransformer(image_size=None),
}
names = list(encoders)
_, axes = plt.subplot_mosaic(
    [["Signal"] * 3, names[:3], names[3:]],
    height_ratios=[0.35, 1, 1],
    figsize=(8.5, 6.8),
    layout="constrained",
)
axes["Signal"].plot(time, signal, lw=0.8)
axes["Signal"].set(title="Signal", xlabel="Seconds", xlim=(0, time[-1]))
for name, encoder in encoders.items():
    ax, image = axes[name], encoder.fit_transform([signal])[0, 0]
    ax.set(title=name, box_aspect=1)
    if name in ("STFT", "CWT"):
        seconds, hertz = encoder.get_times(rate), encoder.get_frequencies(rate)
        ax.pcolormesh(seconds, hertz, image, cmap="gray_r", rasterized=True)
        ax.set(xlabel="Seconds", ylabel="Hz")
    else:
        ax.imshow(image, cmap="gray_r")
        ax.set(xticks=[], yticks=[])
plt.show()

# %%
# The other figures show the axial force of two simulated tools, from new to failed.
# At the data set's scale, a dot pattern grows with the force.
data = sdp.make_milling(n_tools=2, n_cuts=20, random_state=0)
w = sdp.make_windows(data.recordings, data.y, window=4096, max_windows=1)


def show(encoder):
    images = encoder.fit_transform(w.X[:, 2])
    sdp.GalleryDisplay.from_images(images, w.y, w.groups, labels=sdp.SDP_PAPER_STATES)
    plt.show()


show(sdp.SDPTransformer(scale="dataset"))

# %%
# At each window's own scale, only its shape is left.
show(sdp.SDPTransformer(scale="window"))

# %%
# In the scalogram, frequency rises down the rows.
show(sdp.CWTTransformer(scale="dataset"))


# %%
# An encoder of your own needs one method. This one cuts the window into 64 rows.
class Stacked(sdp.BaseEncoder):
    def _draw(self, windows):
        return windows.reshape(*windows.shape[:2], 64, -1)


show(Stacked(scale="dataset"))
