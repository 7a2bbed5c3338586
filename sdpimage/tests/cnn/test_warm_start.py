import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import CNNEmbedder, CNNRegressor, load_model, save_model

from ..helpers import stripes
from .test_classifier import quick
from .test_regressor import contrasts


@pytest.mark.parametrize("train", ["head", "top", "all"])
def test_a_loaded_model_goes_on_with_a_few_images_of_one_class(train, tmp_path):
    X, y = stripes(24, n_classes=3)
    save_model(quick().fit(X, y + 5), tmp_path / "model")
    model, new = load_model(tmp_path / "model"), X[y == 1][:3] / 2
    before = model.predict_proba(new)[:, 1]
    model.set_params(warm_start=True, train=train, max_epochs=1).fit(new, [6] * 3)
    assert (model.predict_proba(new)[:, 1] > before).all()
    assert_array_equal(model.predict(X), y + 5)
    assert (model.history_[:, "epoch"], model.n_iter_) == ([1, 2, 3, 4], 1)


def test_a_regressor_keeps_its_scale():
    X, y = contrasts(16)
    model = CNNRegressor(warm_start=True, max_epochs=2, random_state=0).fit(X, y)
    before = model.predict(X)
    model.set_params(lr=1e-12).fit(X[:2], y[:2] + 1)
    assert_allclose(model.predict(X), before, atol=1e-6)


@pytest.mark.parametrize(
    ("params", "y", "message"),
    [
        ({}, [0, 1, 2, 1], r"holds 2.*only the classes \[0, 1\]"),
        ({"backbone": "vgg16"}, [0, 1] * 2, "warm_start needs the backbone"),
        ({"train": "top", "lr": 1e9}, [0, 0, 1, 1], "diverged"),
    ],
)
def test_a_failed_warm_start_leaves_the_model_as_it_was(params, y, message):
    X, first = stripes(4)
    model = quick(warm_start=True).fit(X, first)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(X, y)
    assert_array_equal(model.predict_proba(X), before)


def test_embed_gives_the_backbones_features_as_trained():
    X, y = stripes(8, n_planes=2)
    frozen = CNNEmbedder().fit_transform(X)
    assert_allclose(quick().fit(X, y).embed(X), frozen, atol=1e-4)
    assert np.abs(quick(train="top", lr=1e-3).fit(X, y).embed(X) - frozen).max() > 0.1
