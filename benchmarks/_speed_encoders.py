"""Each encoder beside its rivals, and beside the memory that it fills."""

import subprocess
import sys
from functools import partial

import numpy as np
import pywt
import scipy.fft
import scipy.signal
import torch
from _timing import Row, describe, seconds, signals
from numpy.testing import assert_allclose
from pyts.image import GramianAngularField, MarkovTransitionField, RecurrencePlot

from sdpimage import (
    GASFTransformer,
    MTFTransformer,
    RecurrenceTransformer,
    SDPTransformer,
    STFTTransformer,
    cwt_images,
    gasf_images,
    stft_images,
)

ENCODERS = {"SDP": SDPTransformer, "GASF": GASFTransformer, "STFT": STFTTransformer}
ONE_WINDOW_SECONDS = 0.3e-3


def rows_of(windows):
    return windows.reshape(-1, windows.shape[-1])


def pyts_field(windows, size, kind=GramianAngularField, **params):
    """Build each window's whole field, and average it down in the same bins."""
    fields = kind(**params).transform(rows_of(windows))
    if size is None:
        return fields
    edges = np.linspace(0, fields.shape[-1], size + 1).astype(int)
    sums = np.add.reduceat(np.add.reduceat(fields, edges[:-1], 2), edges[:-1], 1)
    return sums / np.outer(np.diff(edges), np.diff(edges))


def scipy_decibels(windows, frame, hop):
    centred = windows - windows.mean(axis=-1, keepdims=True, dtype=np.float32)
    options = {"nperseg": frame, "noverlap": frame - hop, "boundary": None}
    spectra = scipy.signal.stft(centred, padded=False, **options)[2]
    return 20 * np.log10(np.abs(spectra))


def torch_decibels(windows, frame, hop):
    rows = torch.from_numpy(rows_of(windows)).float()
    options = {"window": torch.hann_window(frame), "center": False}
    centred = rows - rows.mean(dim=1, keepdim=True)
    spectra = torch.stft(centred, frame, hop, return_complex=True, **options)
    return spectra.abs().log10_().mul_(20).unflatten(0, windows.shape[:2]).numpy()


def pywt_decibels(windows, scales, wavelet, method, dtype):
    rows = rows_of(windows).astype(dtype)
    rows -= rows.mean(axis=1, keepdims=True)
    coefficients = pywt.cwt(rows, scales, wavelet, method=method)[0]
    return 20 * np.log10(np.abs(coefficients)).swapaxes(0, 1)


def time_cwt():
    cases = [
        (200, 1, 512, "float32", "cmor1.5-1.0", 64),
        (30, 6, 512, "int16", "morl", 64),
        (1, 1, 512, "float64", "cmor1.5-1.0", 64),
        (100, 1, 1500, "float64", "mexh", 32),
        (20, 1, 8192, "float32", "cmor1.5-1.0", 64),
    ]
    for *shape, dtype, wavelet, count in cases:
        X = signals(*shape, dtype)
        scales = np.geomspace(2, shape[-1] / 16, count)
        ours = partial(cwt_images, X, wavelet=wavelet, scales=scales, image_size=None)
        theirs = partial(pywt_decibels, X, scales, wavelet)
        decibels = theirs("fft", "float64")
        below_top = decibels - decibels.max(axis=(1, 2), keepdims=True)
        assert_allclose(np.concatenate(ours()), (1 + below_top / 60).clip(0), atol=1e-3)
        with np.errstate(divide="ignore"):
            time = min(
                seconds(partial(theirs, method, "float32"), repeats)
                for method, repeats in [("fft", 5), ("conv", 1)]
            )
        work = f"CWT {wavelet}, {count} scales, {describe(X)}"
        yield Row(work, seconds(ours), "PyWavelets", time, 3)


def time_recurrence():
    cases = [
        (200, 1, 512, "float64", None, {}),
        (300, 6, 128, "int16", None, {}),
        (1, 1, 512, "float64", None, {}),
        (200, 1, 512, "float32", None, {"dimension": 3}),
        (100, 1, 512, "float64", None, {"threshold": "point"}),
        (200, 1, 512, "float64", None, {"threshold": "distance"}),
        (200, 1, 512, "float64", 224, {}),
    ]
    for *shape, dtype, size, params in cases:
        X = signals(*shape, dtype)
        ours = partial(
            RecurrenceTransformer(image_size=size, **params).fit(X).transform, X
        )
        theirs = partial(pyts_field, X, size, RecurrencePlot, **params)
        largest = np.ptp(rows_of(X), axis=1) * params.get("dimension", 1) ** 0.5
        unit = 1 if "threshold" in params else largest[:, None, None]
        assert_allclose(
            np.concatenate(ours()[:9]), (theirs() / unit)[: 9 * shape[1]], atol=1e-5
        )
        work = ", ".join(
            ["Recurrence", *(f"{k} {v}" for k, v in params.items()), describe(X)]
        )
        rival = "pyts and resize" if size else "pyts"
        yield Row(
            f"{work} → {size or 'full'}", seconds(ours), rival, seconds(theirs, 3), 3
        )


def time_mtf():
    cases = [
        (400, 1, 512, "float64", 224),
        (50, 6, 512, "int16", 64),
        (1, 1, 512, "float64", 224),
        (1000, 1, 128, "float32", 128),
        (4, 1, 8192, "float32", 224),
    ]
    for *shape, dtype, size in cases:
        X = signals(*shape, dtype)
        ours = partial(MTFTransformer(image_size=size).fit(X).transform, X)
        theirs = partial(MarkovTransitionField(size).transform, rows_of(X))
        assert_allclose(np.concatenate(ours()), theirs(), atol=1e-5)
        work = f"MTF, {describe(X)} → {size}"
        yield Row(work, seconds(ours), "pyts", seconds(theirs, 3), 3)


def time_gasf():
    cases = [
        (1800, 1, 512, "float64", 128),
        (20, 1, 512, "float32", 128),
        (300, 6, 512, "int16", 128),
        (700, 1, 1500, "float32", 90),
    ]
    for *shape, dtype, size in cases:
        X = signals(*shape, dtype)
        ours = GASFTransformer(image_size=size).fit(X).transform
        theirs = partial(GramianAngularField(size).transform, rows_of(X))
        assert_allclose(2 * ours(X).ravel() - 1, theirs().ravel(), atol=2e-3)
        work = f"GASF, {describe(X)} → {size}"
        yield Row(work, seconds(partial(ours, X)), "pyts", seconds(theirs), 3)


def time_gasf_field():
    for *shape, dtype in [(1000, 1, 8192, "float64"), (10, 6, 8192, "int16")]:
        X = signals(*shape, dtype)
        ours, first = partial(gasf_images, X, reduce="field"), X[:1, :1]
        assert_allclose(2 * ours()[0, 0] - 1, pyts_field(first, 224)[0], atol=1e-4)
        theirs = seconds(partial(pyts_field, first, 224), 2) * len(rows_of(X))
        work = f"GASF field, {describe(X)} → 224"
        yield Row(work, seconds(ours), "pyts and resize, 1 scaled", theirs, 1000)


def time_stft():
    cases = [
        (1000, 1, 8192, "float32", 256, 128, 1),
        (1000, 1, 8192, "float32", 256, 128, 2),
        (1000, 1, 8192, "float64", 256, 128, 2),
        (170, 6, 8192, "int16", 256, 128, 2),
        (10, 1, 8192, "float32", 256, 128, 1),
        (900, 1, 5000, "float32", 200, 60, 2),
    ]
    n_threads = torch.get_num_threads()
    for *shape, dtype, frame, hop, n_jobs in cases:
        X = signals(*shape, dtype)
        options = {"frame_length": frame, "hop": hop, "n_jobs": n_jobs}
        ours = partial(stft_images, X, image_size=None, **options)
        torch.set_num_threads(n_jobs)
        times = {}
        for name, rival in [("scipy", scipy_decibels), ("torch", torch_decibels)]:
            with scipy.fft.set_workers(n_jobs), np.errstate(divide="ignore"):
                decibels = rival(X, frame, hop)
                times[name] = seconds(partial(rival, X, frame, hop), 10)
            below_top = decibels - decibels.max(axis=(2, 3), keepdims=True)
            assert_allclose(ours(), (1 + below_top / 80).clip(0), atol=1e-3)
        best = min(times, key=times.get)
        work = f"STFT {frame}/{hop}, {describe(X)}, {n_jobs} thread(s)"
        target = 2 if len(rows_of(X)) >= 1000 else None
        yield Row(work, seconds(ours, 10), best, times[best], target)
    torch.set_num_threads(n_threads)


def time_beside_filling():
    cases = [(1800, 1, 512, "float32"), (300, 6, 512, "int16"), (900, 1, 2000, "f8")]
    for name, encoder in ENCODERS.items():
        for *shape, dtype in cases:
            X = signals(*shape, dtype)
            ours = seconds(partial(encoder().fit(X).transform, X), 10)
            filled = seconds(partial(np.ones, (*X.shape[:2], 224, 224), "f4"), 10)
            target = 0.5 if X.shape[-1] == 512 else None
            yield Row(f"{name}, {describe(X)} → 224", ours, "np.ones", filled, target)


def time_one_window():
    for name, encoder in ENCODERS.items():
        for X in (signals(1, 1, 512, "float64"), signals(1, 6, 512, "int16")):
            ours = seconds(partial(encoder().fit(X).transform, X), 200)
            yield Row(f"{name}, {describe(X)}", ours, "limit", ONE_WINDOW_SECONDS, 1)


def time_first_image():
    def start(module, name):
        code = f"from {module} import {name}; {name}().fit_transform([range(512)])"
        return partial(subprocess.run, [sys.executable, "-c", code], check=True)

    theirs = seconds(start("pyts.image", "GramianAngularField"), 1)
    for name, encoder in ENCODERS.items():
        ours = seconds(start("sdpimage", encoder.__name__), 3)
        yield Row(f"Start, import and first {name} image", ours, "pyts", theirs, 10)


def time_encoders():
    yield from time_gasf()
    yield from time_gasf_field()
    yield from time_stft()
    yield from time_cwt()
    yield from time_recurrence()
    yield from time_mtf()
    yield from time_beside_filling()
    yield from time_one_window()
    yield from time_first_image()
