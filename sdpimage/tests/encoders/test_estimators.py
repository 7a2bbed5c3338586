"""The encoders as estimators: checked, searched, saved and written by users."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpimage import (
    BaseEncoder,
    CWTTransformer,
    GASFTransformer,
    MTFTransformer,
    RecurrenceTransformer,
    SDPSearch,
    STFTTransformer,
    load_model,
    save_model,
)


class Bars(BaseEncoder):
    def _draw(self, windows):
        return windows[:, :, np.newaxis, :] * [[1], [0.5]]


@parametrize_with_checks(
    [
        Bars(image_size=3),
        CWTTransformer(scales=3, image_size=4, scale="dataset"),
        GASFTransformer(image_size=4, contrast="dataset"),
        MTFTransformer(image_size=4, scale="dataset", flatten=True),
        RecurrenceTransformer(image_size=4, threshold="point"),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("encoder", "grid"),
    [
        (CWTTransformer(scales=np.array([2.0, 5])), {"wavelet": ["morl", "mexh"]}),
        (GASFTransformer(contrast="dataset"), {"reduce": ["signal", "field"]}),
        (MTFTransformer(), {"n_bins": [3, 8]}),
        (RecurrenceTransformer(), {"dimension": [1, 3]}),
        (STFTTransformer(frame_length=16, hop=8), {"n_fft": [16, 64]}),
    ],
    ids=repr,
)
def test_searched_and_saved(encoder, grid, rng, tmp_path):
    X = rng.normal(size=(8, 2, 60))
    encoder.set_params(image_size=12, scale="dataset")
    search = SDPSearch(encoder, grid).fit(X, [0, 1] * 4)
    assert len(set(search.cv_results_["score"])) == 2
    save_model(search, tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").transform(X), search.transform(X))


def test_a_users_encoder_gets_the_shared_options():
    X = np.array([[[0, 2, 4], [5, 5, 6]]] * 5)
    expected = np.array([[[0, 0.5, 1], [0, 0.25, 0.5]], [[0, 0, 1], [0, 0, 0.5]]])
    assert_allclose(Bars(image_size=None, n_jobs=2).fit_transform(X), [expected] * 5)
    halved = Bars(image_size=None, scale="dataset").fit(X).transform(X / 2)
    assert_allclose(halved[0, 0], expected[0] / 2)
    one_pixel = Bars(image_size=1, dtype="uint8", flatten=True).fit_transform(X[:, 0])
    assert one_pixel.tolist() == [[96]] * 5


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda _, windows: windows, r"must return \(n_windows, n_planes"),
        (lambda _, windows: 2 * windows[..., None], r"in \[0, 1\]; it gave 0.0 to 2"),
        (lambda _, windows: np.nan * windows[..., None], "it gave nan"),
        (BaseEncoder._draw, "must define _draw"),
    ],
)
def test_a_faulty_drawing_is_named(draw, message):
    with pytest.raises((ValueError, NotImplementedError), match=message):
        type("Faulty", (BaseEncoder,), {"_draw": draw})().fit([[0, 1, 2]])
