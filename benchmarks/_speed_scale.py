"""Time and peak memory at ten times the size, each in a process of its own."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from threading import Event, Thread

import numpy as np
import psutil
from _timing import figure, seconds, signals

import sdpimage

HEADER = (
    "| Work | A tenth, s | All, s | Growth | Peak, GB | Allowed, GB |\n"
    "|---|--:|--:|--:|--:|--:|"
)
N_WINDOWS, N_SAMPLES = 30_000, 3600 * 25_000
# Ten times the time, and room for noise.
MAX_GROWTH = 13


@dataclass(frozen=True)
class Row:
    work: str
    tenth: float
    whole: float
    peak: float
    allowed: float

    @property
    def met(self):
        return self.whole <= MAX_GROWTH * self.tenth and self.peak <= self.allowed

    def __str__(self):
        times = self.tenth, self.whole, self.whole / self.tenth
        cells = map(figure, (*times, self.peak / 1e9, self.allowed / 1e9))
        return f"| {self.work} | {' | '.join(cells)}{'' if self.met else ' MISSED'} |"


def watch(function, repeats=1):
    """Return the time of a call, and the whole process's peak memory during it."""
    process, done, peak = psutil.Process(), Event(), 0

    def sample():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, process.memory_info().rss)

    Thread(target=sample, daemon=True).start()
    time = seconds(function, repeats)
    done.set()
    return time, peak


def budget(image_bytes):
    return 1.3 * image_bytes + 1.5e9


def encode(name, params, length, share):
    windows = signals(int(N_WINDOWS * share), 1, length, "int16")
    encoder = getattr(sdpimage, name)(scale="dataset", **params)
    first = encoder.fit_transform(windows[:1])
    return *watch(lambda: encoder.fit_transform(windows), 5), budget(
        first.nbytes * len(windows)
    )


def fit(train, size, share):
    windows = signals(int(N_WINDOWS * share), 1, 512)
    images = sdpimage.sdp_images(windows, image_size=size, dtype="uint8")
    y = np.arange(len(images)) % 3
    model = sdpimage.CNNClassifier(train=train, max_epochs=1, device="cpu")
    model.fit(images[:3], y[:3])
    return *watch(lambda: model.fit(images, y)), budget(images.nbytes)


def predict(share):
    """Score every window. Allow what the process holds already, and a fixed 0.1 GB."""
    model = sdpimage.make_classifier(max_windows=None)
    model.fit(signals(6, 1, 5000), np.arange(6) % 3)
    signal = np.tile(signals(1, 1, 25_000)[0], int(N_SAMPLES * share) // 25_000)
    model.predict([signal[:, :5000]])
    allowed = psutil.Process().memory_info().rss + 1e8
    return *watch(lambda: model.predict([signal])), allowed


WORK = {
    "30,000 SDP images, float32": (encode, "SDPTransformer", {}, 512),
    "30,000 STFT images, uint8": (encode, "STFTTransformer", {"dtype": "uint8"}, 512),
    "30,000 GASF fields of 8,192, uint8": (
        encode,
        "GASFTransformer",
        {"reduce": "field", "dtype": "uint8"},
        8192,
    ),
    "fit head on 30,000 × 224 px, 1 epoch": (fit, "head", 224),
    "fit top on 30,000 × 224 px, 1 epoch": (fit, "top", 224),
    "fit all on 30,000 × 32 px, 1 epoch": (fit, "all", 32),
    "predict an hour at 25 kHz, every window": (predict,),
}


def time_scale():
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for work, call in WORK.items():
            tenth = pool.submit(*call, 0.1).result()[0]
            yield Row(work, tenth, *pool.submit(*call, 1).result())
