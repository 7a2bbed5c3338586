import pickle
import random

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import cross_val_predict
from skorch import NeuralNetClassifier

from sdpimage import CNNClassifier

from ..helpers import run_python, stripes


def quick(**params):
    return CNNClassifier(**{"max_epochs": 3, "random_state": 0} | params)


@pytest.mark.parametrize(
    "classes",
    [np.array(["worn", "new"]), np.array([70, -3], np.int32), np.array([True, False])],
)
def test_labels_round_trip(classes):
    X, y = stripes()
    model = quick().fit(X.astype(np.float64), classes[y], groups=np.arange(24))
    probabilities = model.predict_proba(X)
    assert isinstance(model.net_, NeuralNetClassifier)
    assert probabilities.dtype == np.float64
    assert_allclose(probabilities.sum(axis=1), 1)
    assert model.predict(X).dtype == classes.dtype
    assert_array_equal(model.predict(X), classes[y])
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], classes[y])


def test_uint8_and_read_only_memmaps_equal_floats(tmp_path):
    X, y = stripes()
    np.save(tmp_path / "X.npy", (255 * X).astype(np.uint8))
    stored = np.load(tmp_path / "X.npy", mmap_mode="r")
    floats = stored / np.float32(255)
    before = floats.copy()
    expected = quick(train="top").fit(floats, y).predict_proba(floats)
    assert_allclose(quick(train="top").fit(stored, y).predict_proba(stored), expected)
    assert_array_equal(floats, before)


def test_each_plane_counts_on_its_own():
    # The sum of the planes says nothing about the class.
    X, y = stripes()
    X = np.concatenate([X, 1 - X], axis=1)
    assert quick().fit(X[:16], y[:16]).score(X[16:], y[16:]) == 1


def test_an_image_does_not_depend_on_its_batch():
    X, y = stripes()
    model = quick(train="all", augment=True, max_epochs=1).fit(X, y)
    one_by_one = np.vstack([model.predict_proba(image[None]) for image in X])
    assert_allclose(one_by_one, model.predict_proba(X), atol=1e-4)


def test_calibration():
    X, y = stripes()
    model = CalibratedClassifierCV(quick(), cv=2).fit(X, np.array(["a", "b"])[y])
    assert_array_equal(model.predict_proba(X).argmax(axis=1), y)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_a_fold_that_lacks_a_class_keeps_its_columns():
    X, y = stripes(30, n_classes=3)
    first = np.flatnonzero((y == 0) | (np.arange(30) < 15))
    rest = np.setdiff1d(np.arange(30), first)
    cv = [(rest, first), (first, rest)]
    probabilities = cross_val_predict(quick(), X, y, cv=cv, method="predict_proba")
    assert_array_equal(probabilities[first, 0], 0)
    assert_array_equal(probabilities.argmax(axis=1)[y > 0], y[y > 0])


@pytest.mark.parametrize("train", ["head", "all"])
def test_the_seed_decides_and_global_generators_are_untouched(train):
    def states():
        return pickle.dumps(
            (random.getstate(), np.random.get_state(), torch.get_rng_state().tolist())  # noqa: NPY002
        )

    X, y = stripes()
    model = quick(weights=None, train=train, augment=True, max_epochs=1)
    before = states()
    first = model.fit(X, y).predict_proba(X)
    assert states() == before
    model.fit(*stripes(9, n_classes=3))
    assert_array_equal(model.fit(X, y).predict_proba(X), first)
    assert_array_equal(clone(model).fit(X, y).predict_proba(X), first)
    other = model.set_params(random_state=1).fit(X, y).predict_proba(X)
    assert not np.array_equal(other, first)


def test_a_pickle_predicts_the_same_without_network_or_gpu(tmp_path):
    X, y = stripes()
    model = quick(train="top", early_stopping=True, verbose=1).fit(X, y, np.arange(24))
    expected = model.predict_proba(X)
    assert {p.device.type for p in model.net_.module_.state_dict().values()} == {"cpu"}
    (tmp_path / "model").write_bytes(pickle.dumps((model.set_params(device="cuda"), X)))
    code = """
import os, pickle, numpy
os.environ.update(HF_HUB_OFFLINE="1", HF_HOME="empty", CUDA_VISIBLE_DEVICES="")
model, X = pickle.load(open("model", "rb"))
numpy.save("result", model.predict_proba(X))
"""
    run_python("-c", code, cwd=tmp_path)
    assert_allclose(np.load(tmp_path / "result.npy"), expected, atol=1e-4)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_pixels_are_located(value):
    X, y = stripes(6, n_planes=2)
    model = quick().fit(X, y)
    X[4, 1, 0, 0] = value
    for call in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="image 4, plane 1 contains NaN"):
            call(X)


@pytest.mark.parametrize("shape", [(2, 2, 32, 32), (2, 1, 32, 33)])
def test_another_image_shape_is_refused(shape):
    with pytest.raises(ValueError, match=r"those in fit had \(1, 32, 32\)"):
        quick().fit(*stripes(4)).predict(np.zeros(shape))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": np.zeros((4, 512))}, "put an encoder first"),
        ({"X": np.zeros((4, 3, 512))}, "put an encoder first"),
        ({"X": np.zeros((0, 1, 8, 8))}, "0 sample"),
        ({"X": np.full((4, 1, 8, 8), 255.0)}, r"in \[0, 1\], or uint8"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [0, 1]}, "y must hold one value for each image"),
        ({"groups": [0, 1]}, "groups must hold one value"),
        ({"sample_weight": [1, 1]}, "sample_weight must hold one value"),
        ({"sample_weight": [1, 1, 1, -1]}, "not negative"),
        ({"sample_weight": [1, 0, 1, 0]}, "above zero for at least two"),
    ],
)
def test_bad_input(changes, message):
    X, y = stripes(4)
    with pytest.raises(ValueError, match=message):
        quick().fit(**{"X": X, "y": y} | changes)


@pytest.mark.parametrize(
    "params",
    [
        {"backbone": "no_such_net"},
        {"backbone": "resnet50.no_such_tag"},
        {"backbone": "hf-hub:timm/resnet50.a1_in1k"},
        {"backbone": 18},
        {"precision": "half"},
        {"warm_start": "yes"},
        {"weights": "imagenet21k"},
        {"weights": True},
        {"train": "last"},
        {"optimizer": "sgd"},
        {"lr": 0},
        {"lr": "fast"},
        {"batch_size": 0},
        {"max_epochs": 0},
        {"head_kernel_size": 2},
        {"augment": "yes"},
        {"class_weight": "equal"},
        {"validation_fraction": 1},
        {"n_iter_no_change": 0},
        {"device": "gpu"},
    ],
    ids=str,
)
def test_fit_names_a_bad_parameter(params):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        quick(**params).fit(*stripes(4))
