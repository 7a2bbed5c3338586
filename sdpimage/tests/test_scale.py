"""Memory, nested jobs and clusters. Times and peak memory are in the benchmark."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold

from sdpimage import (
    CNNClassifier,
    CNNEmbedder,
    GASFTransformer,
    Recording,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    STFTTransformer,
    evaluate,
    make_classifier,
    make_windows,
)
from sdpimage._threads import count_threads
from sdpimage.encoders._scaling import dataset_range

from .test_method import method


def largest_allocation(function):
    """Return the peak of NumPy's memory during a second call."""
    function()
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("encoder", [SDPTransformer, GASFTransformer, STFTTransformer])
def test_images_that_cannot_fit_are_refused_with_their_size(encoder):
    windows = np.broadcast_to(np.arange(256.0), (10**7, 256))
    with pytest.raises(MemoryError, match=r"167,772.2 GB.*is free.*uint8.*memmap"):
        encoder(image_size=2048).fit(windows[:1]).transform(windows)


def test_windows_that_cannot_fit_are_refused_with_their_size():
    with pytest.raises(MemoryError, match=r"8,000.0 GB.*max_windows"):
        make_windows([np.zeros(2 * 10**6 - 1)], window=10**6, step=1)


def test_a_long_recording_is_never_copied_even_with_its_channels_swapped(rng):
    short = [Recording(x, ["a", "b"]) for x in rng.normal(size=(2, 2, 512))]
    model = RecordingClassifier(DummyClassifier()).fit(short, [0, 1])
    long = [Recording(rng.random((2, 10**7), np.float32), ["b", "a"])]
    for call in (model.predict, model.doubts):
        assert largest_allocation(lambda f=call: f(long)) < long[0].signal.nbytes / 10


@pytest.mark.parametrize("model", [CNNClassifier(max_epochs=1), CNNEmbedder(stages=3)])
def test_memmapped_images_are_not_copied_whole(tmp_path, rng, monkeypatch, model):
    monkeypatch.setattr("torch.get_num_threads", lambda: 1)
    np.save(tmp_path / "X.npy", rng.random((800, 1, 32, 32)))
    X, y = np.load(tmp_path / "X.npy", mmap_mode="r"), np.arange(800) % 2
    use = getattr(model.fit(X[:2], y[:2]), "predict", None) or model.transform

    def peak(count):
        def fit_and_use():
            model.fit(X[:count], y[:count])
            use(X[:count])

        return largest_allocation(fit_and_use)

    # The network's own memory is the same for both.
    assert peak(800) - peak(200) < X[200:].nbytes / 4


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 2, 2), (3, 1, 667), (900, 2, 1000)])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint16"])
def test_the_data_sets_range_equals_numpys_percentiles(rng, shape, dtype):
    X = np.abs(rng.normal(0, 20, shape)).astype(dtype)
    for windows in (X, np.sort(X, axis=0), np.ones_like(X)):
        expected = np.percentile(windows.astype(float), [0.1, 99.9], axis=(0, 2)).T
        assert_allclose(dataset_range(windows), expected, atol=1e-9)


def test_jobs_inside_worker_processes_share_the_cores():
    counts = Parallel(2)(delayed(count_threads)(n) for n in (2, -1, 10**3, None))
    share = max(cpu_count() // 2, 1)
    assert counts == [min(2, share), share, share, 1]


def test_a_dask_cluster_gives_the_same_results(simulated):
    distributed = pytest.importorskip("distributed")
    data = simulated.recordings, simulated.y, simulated.groups
    w = make_windows(*data, max_windows=1)
    encoder = SDPTransformer(image_size=24, n_jobs=2)

    def results():
        search = SDPSearch(encoder, {"lag": [1, 2], "gain": [20, 30]}, n_jobs=2)
        nested = method(search, device="cpu")
        grid = GridSearchCV(nested, {"cnn__lr": [1e-4, 1e-2]}, cv=GroupKFold(2))
        grid.set_params(scoring="neg_log_loss", error_score="raise", refit=False)
        model = make_classifier(max_windows=2)
        return (
            search.fit(w.X, w.y).cv_results_["score"],
            grid.fit(w.X, w.y, groups=w.groups).cv_results_["mean_test_score"],
            evaluate(model, *data, cv=2, baselines=False).predictions,
        )

    local = results()
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        distributed.Client(cluster) as client,
        parallel_config("dask"),
    ):
        remote = results()
        n_tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(n_tasks) == 2
    assert min(n_tasks.values()) > 0
    assert_allclose(remote[0], local[0])
    assert_allclose(remote[1], local[1], atol=1e-3)
    pd.testing.assert_frame_equal(remote[2], local[2], atol=1e-3)
