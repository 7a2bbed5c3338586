import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier

from sdpimage import LiveMonitor, RecordingClassifier, make_classifier, make_windows

from ..helpers import FirstSample


def fitted(estimator=None, **options):
    model = RecordingClassifier(estimator or FirstSample(), window=5, **options)
    return model.fit([np.zeros(5), np.ones(5)], ["new", "worn"])


@pytest.mark.parametrize("step", [None, 1, 3, 12])
@pytest.mark.parametrize("n_chunks", [1, 7, 900])
def test_chunks_of_any_size_give_the_batch_result(rng, step, n_chunks):
    model, signal = fitted(step=step), rng.random(700)
    monitor = LiveMonitor(model)
    chunks = np.split(signal, np.sort(rng.integers(0, 700, n_chunks - 1)))
    table = pd.concat([monitor.push(chunk) for chunk in chunks])
    assert table.index.tolist() == list(range(0, 696, step or 5))
    assert_array_equal(table.proba_worn, signal[table.index])
    assert_allclose(monitor.scores, model.predict_proba([signal])[0])
    assert monitor.verdict == model.predict([signal])[0]


def test_the_default_recipe(simulated):
    model = make_classifier().fit(simulated.recordings[6:], simulated.y[6:])
    recording, monitor = simulated.recordings[0], LiveMonitor(model)
    table = pd.concat(map(monitor.push, np.array_split(recording.signal, 9, axis=1)))
    batch = model.estimator_.predict_proba(make_windows([recording]).X)
    assert_allclose(table.filter(like="proba_"), batch, atol=1e-4)


def test_a_model_without_probabilities():
    monitor = LiveMonitor(fitted(RidgeClassifier()))
    assert list(monitor.push([0.0])) == ["status", "predicted", "message"]
    assert monitor.push([0] * 4 + [1] * 10).predicted.tolist() == [
        "new",
        "worn",
        "worn",
    ]
    assert monitor.verdict == "worn"


def test_reset_forgets_the_last_tool():
    monitor = LiveMonitor(fitted())
    monitor.push(np.ones(13))
    monitor.reset()
    assert (monitor.verdict, monitor.scores) == (None, None)
    assert monitor.push(np.zeros(5)).proba_worn.to_dict() == {0: 0}
    assert monitor.verdict == "new"


def test_memory_is_constant_and_the_callers_buffer_may_be_reused():
    monitor, buffer = LiveMonitor(fitted()), np.ones(3)
    monitor.push(buffer)
    buffer[:] = 0
    assert monitor.push(buffer).proba_worn.tolist() == [1]
    monitor.push(np.zeros(500))
    size = len(pickle.dumps(monitor))
    monitor.push(np.zeros(50_000))
    assert len(pickle.dumps(monitor)) < size + 20


@pytest.mark.parametrize(
    ("chunk", "message"),
    [([0, np.nan], "contains NaN"), (np.zeros((2, 9)), "2 channels")],
)
def test_a_refused_chunk_changes_nothing(chunk, message):
    monitor = LiveMonitor(fitted())
    monitor.push([0.25] * 4)
    with pytest.raises(ValueError, match=message):
        monitor.push(chunk)
    assert monitor.push([0.0]).proba_worn.tolist() == [0.25]


def test_it_needs_a_fitted_classifier_of_recordings():
    with pytest.raises(TypeError, match="RecordingClassifier"):
        LiveMonitor(RidgeClassifier())
    with pytest.raises(NotFittedError):
        LiveMonitor(make_classifier())
