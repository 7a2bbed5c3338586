"""The whole method as one Pipeline."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import Pipeline

from sdpimage import (
    CNNClassifier,
    SDPSearch,
    SDPTransformer,
    make_windows,
    read_manifest,
)


def method(encoder, **params):
    cnn = CNNClassifier(**{"random_state": 0, "max_epochs": 3} | params)
    return Pipeline([("encoder", encoder), ("cnn", cnn)])


@pytest.fixture(scope="module")
def w(simulated):
    return make_windows(simulated.recordings, simulated.y, max_windows=1)


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_steps_as_the_error_message_says(w, routing):
    search = SDPSearch(
        SDPTransformer(image_size=16), {"lag": [1, 2]}, criterion="contrast"
    )
    pipeline = method(search, validation_fraction=0.25)
    options = {"cv": GroupKFold(2), "error_score": "raise", "return_estimator": True}
    with pytest.raises(ValueError, match="needs groups"):
        cross_validate(pipeline, w.X, w.y, groups=w.groups, **options)
    if routing:
        options["params"] = {"groups": w.groups}
    else:
        options["params"] = {"encoder__groups": w.groups, "cnn__groups": w.groups}
        options["groups"] = w.groups
    with config_context(enable_metadata_routing=routing):
        results = cross_validate(pipeline, w.X, w.y, **options)
    assert [model[-1].validation_mask_.sum() for model in results["estimator"]] == [
        6,
        6,
    ]


def test_grid_search_gives_the_same_in_worker_processes(w):
    pipeline = method(SDPTransformer(image_size=24, n_jobs=2))
    grid = {"encoder__gain": [20, 30], "encoder__lag": [1, 2]}
    options = {"cv": GroupKFold(2), "error_score": "raise", "refit": False}
    serial, parallel = (
        GridSearchCV(pipeline, grid, n_jobs=n_jobs, **options)
        .fit(w.X, w.y, groups=w.groups)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    assert np.ptp(serial) > 0
    assert_allclose(parallel, serial)


def test_unseen_nasa_tools_are_told_better_than_chance(real_data):
    data = read_manifest(real_data / "nasa_milling")
    w = make_windows(data.recordings, data.y, data.groups, max_windows=3)
    pipeline = method(SDPTransformer(scale="dataset", image_size=64), max_epochs=20)
    predicted = cross_val_predict(pipeline, w.X, w.y, groups=w.groups, cv=GroupKFold(3))
    assert balanced_accuracy_score(w.y, predicted) >= 0.5
