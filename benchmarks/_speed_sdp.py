"""SDP images and the SDP search beside the usual ways of getting them."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from _timing import Row, seconds
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.ndimage import maximum_filter

from sdpimage import SDPSearch, SDPTransformer, make_milling, make_windows, sdp_images

N_JOBS = 2
N_CANDIDATES = 410


def polar(windows, lag=1, gain=30):
    low = windows.min(axis=1, keepdims=True)
    unit = (windows - low) / np.ptp(windows, axis=1, keepdims=True)
    arms = np.radians(np.arange(0, 360, 60)).repeat(2).astype(unit.dtype)
    sides = np.tile(np.radians([gain, -gain]), 6).astype(unit.dtype)
    return unit[:, None, :-lag], arms[:, None] + sides[:, None] * unit[:, None, lag:]


def numpy_images(windows, size=224, n_jobs=1, **params):
    """Rasterise with NumPy at its best: float32, in cache-sized blocks, on threads."""
    images = np.zeros((len(windows), size * size), np.uint8)
    half = (size - 1) / 2

    def draw(start):
        block = slice(start, start + 16)
        radius, angle = polar(windows[block].astype(np.float32), **params)
        column = np.rint(half + half * radius * np.cos(angle)).astype(np.int32)
        row = np.rint(half - half * radius * np.sin(angle)).astype(np.int32)
        first = np.arange(len(row), dtype=np.int32)[:, None, None] * size**2
        images[block].reshape(-1)[(first + row * size + column).ravel()] = 255

    with ThreadPoolExecutor(n_jobs) as pool:
        list(pool.map(draw, range(0, len(windows), 16)))
    return images.reshape(-1, size, size)


def plain_numpy_images(windows, size=224):
    """Rasterise with NumPy as the formula reads: every window at once, in float64."""
    radius, angle = polar(windows.astype(np.float64))
    half = (size - 1) / 2
    column = np.rint(half * (1 + radius * np.cos(angle))).astype(np.intp)
    row = np.rint(half * (1 - radius * np.sin(angle))).astype(np.intp)
    images = np.zeros((len(windows), size, size), np.uint8)
    images[np.arange(len(windows))[:, None, None], row, column] = 255
    return images


def matplotlib_images(windows, size=224):
    """Draw a polar scatter plot of each window, without even saving it to a file."""
    images = []
    for radius, angle in zip(*polar(windows), strict=True):
        figure = Figure(figsize=(1, 1), dpi=size)
        axes = figure.add_axes((0, 0, 1, 1), projection="polar")
        axes.axis("off")
        for half_arm in angle:
            axes.scatter(half_arm, radius[0], s=0.2, c="black", linewidths=0)
        axes.set_ylim(0, 1)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        images.append(255 - np.asarray(canvas.buffer_rgba())[..., 0])
    return np.array(images)


def gram_score(windows, y, **params):
    """Score a candidate from the Gram matrix of dense images, drawn by sdpimage."""
    images = sdp_images(windows, flatten=True, n_jobs=N_JOBS, **params)
    images -= images.mean(axis=1, keepdims=True)
    images /= np.sqrt(np.einsum("ij,ij->i", images, images))[:, None]
    gram, classes = images @ images.T, np.unique(y)
    pairs = [(a, b) for a in classes for b in classes if a < b]
    return -np.mean([gram[np.ix_(y == a, y == b)].mean() for a, b in pairs])


def check_same_picture(ours, theirs, reach):
    """Each one's dots must lie within `reach` pixels of the other's."""
    for a, b in ((ours, theirs), (theirs, ours)):
        near = maximum_filter(b, size=(1, 2 * reach + 1, 2 * reach + 1))
        if np.any((a > 0) & (near == 0)):
            sys.exit("The images differ, so their times cannot be compared.")


def time_images(windows):
    ours = sdp_images(windows[:20], dtype="uint8")[:, 0]
    check_same_picture(ours, numpy_images(windows[:20]), 1)
    check_same_picture(ours, plain_numpy_images(windows[:20]), 1)
    check_same_picture(ours, matplotlib_images(windows[:20]), 2)

    encoder = SDPTransformer(dtype="uint8", n_jobs=N_JOBS).fit(windows)
    work = f"{len(windows):,} images, 2 threads"
    time = seconds(lambda: encoder.transform(windows), 20)
    plain = seconds(lambda: plain_numpy_images(windows))
    yield Row(work, time, "vectorised NumPy", plain, 12)
    plotted = seconds(lambda: matplotlib_images(windows[:20]), 3) / 20 * len(windows)
    yield Row(work, time, "matplotlib (20, scaled)", plotted, 1000)
    tuned = seconds(lambda: numpy_images(windows, n_jobs=N_JOBS), 20)
    yield Row(work, time, "tuned NumPy, 2 threads", tuned)

    one_thread = seconds(lambda: sdp_images(windows, dtype="uint8"), 20)
    work = f"{len(windows):,} images, 1 thread"
    yield Row(work, one_thread, "vectorised NumPy", plain, 12)
    yield Row(work, one_thread, "tuned NumPy", seconds(lambda: numpy_images(windows)))


def time_other_sizes():
    for count, length, size in ((1, 512, 224), (37, 3000, 150), (20_000, 128, 64)):
        X = np.random.default_rng(0).normal(size=(count, length))
        encoder = SDPTransformer(dtype="uint8", image_size=size).fit(X)
        ours = seconds(lambda X=X, encoder=encoder: encoder.transform(X), 20)
        rivals = (numpy_images, plain_numpy_images)
        theirs = min(seconds(lambda X=X, f=f, size=size: f(X, size)) for f in rivals)
        work = f"{count:,} × {length:,} samples, {size} px, 1 thread"
        yield Row(work, ours, "the faster NumPy", theirs)


def time_search(windows, y):
    search = SDPSearch(n_jobs=N_JOBS).fit(windows, y)
    gram_times = []
    for index in (0, 200, 409):
        params = search.cv_results_["params"][index]
        score = gram_score(windows, y, **params)
        np.testing.assert_allclose(score, search.cv_results_["score"][index], atol=1e-5)
        gram_times.append(seconds(lambda p=params: gram_score(windows, y, **p), 1))
    gram = min(gram_times) * N_CANDIDATES
    # The rival always has both cores, so only the first row is like for like.
    for n_jobs, target in ((N_JOBS, 100), (1, None)):
        ours = seconds(lambda n=n_jobs: SDPSearch(n_jobs=n).fit(windows, y), 3)
        work = f"search of {N_CANDIDATES}, n_jobs={n_jobs}"
        yield Row(work, ours, "all pairs (1 candidate, scaled)", gram, target)


def time_sdp():
    simulated = make_milling(n_tools=18, random_state=0)
    w = make_windows(simulated.recordings, simulated.y, max_windows=10)
    forces = np.ascontiguousarray(w.X[:, 0])
    yield from time_images(forces)
    yield from time_other_sizes()
    yield from time_search(forces, w.y)
