import sys
import tracemalloc
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from sdpimage import (
    GASFTransformer,
    SDPSearch,
    SDPTransformer,
    SearchDisplay,
    STFTTransformer,
)

pytestmark = pytest.mark.filterwarnings("ignore:SDPSearch.s best")


@pytest.fixture
def data(rng):
    y = rng.choice(["new", "used", "worn"], 30, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(30, 3, 64))
    X[y == "worn"] = X[y == "worn"].cumsum(axis=-1)
    X[3, 1] = 0
    return X, y, rng.integers(0, 4, 30)


def brute_force(images, y, groups):
    """Return the mean r between and within classes, pair by pair across groups."""
    planes = images.reshape(*images.shape[:2], -1).swapaxes(0, 1)
    r = np.mean([np.nan_to_num(np.corrcoef(plane)) for plane in planes], axis=0)
    between, within = [], []
    for a, b in combinations_with_replacement(np.unique(y), 2):
        pairs = (y[:, None] == a) & (y == b) & (groups[:, None] != groups)
        if pairs.any():
            (within if a == b else between).append(r[pairs].mean())
    return np.mean(between), np.mean(within)


GAINS = {"gain": [12, 47.5], "lag": [1, 5]}


@pytest.mark.filterwarnings("ignore::RuntimeWarning:numpy")
@pytest.mark.parametrize("criterion", ["correlation", "contrast"])
@pytest.mark.parametrize(
    ("transformer", "grid"),
    [
        (SDPTransformer(), GAINS),
        (SDPTransformer(), {"image_size": [1, 2, 31, 32], "n_arms": [1, 4, 5]}),
        (
            SDPTransformer(image_size=21),
            {"scale": ["window", "dataset"], "dot_size": [2, 3]},
        ),
        (
            SDPTransformer(image_size=21, render="density"),
            {"dtype": ["float32", "uint8"]},
        ),
        (SDPTransformer(image_size=20, layout="arms"), {"render": ["dots", "density"]}),
        (GASFTransformer(image_size=16), {"method": ["summation", "difference"]}),
        (STFTTransformer(image_size=None, hop=4), [{"frame_length": [8, 16]}]),
    ],
)
def test_scores_equal_the_mean_over_all_pairs(data, transformer, grid, criterion):
    X, y, groups = data
    results = SDPSearch(transformer, grid, criterion=criterion).fit(*data).cv_results_
    for row in pd.DataFrame(results).itertuples():
        images = clone(transformer).set_params(**row.params).fit_transform(X)
        contrast = criterion == "contrast"
        between, within = brute_force(images, y, groups if contrast else np.arange(30))
        expected = [between, within, within - between if contrast else -between]
        assert_allclose(
            [row.between_class, row.within_class, row.score], expected, atol=1e-5
        )


def test_contrast_skips_a_class_that_only_one_group_has(data):
    X, y, groups = data
    groups = np.where(y == "worn", 0, groups)
    encoder = SDPTransformer(image_size=20)
    search = SDPSearch(encoder, {}, criterion="contrast").fit(X, y, groups)
    between, within = brute_force(encoder.fit_transform(X), y, groups)
    assert search.best_score_ == pytest.approx(within - between, abs=1e-5)


def test_the_default_is_the_papers_grid_and_the_best_encodes(data):
    X, y, _ = data
    search = SDPSearch().fit(X, y)
    results = pd.DataFrame(search.cv_results_)
    assert len(results) == 410
    assert set(results.param_lag) == set(range(1, 11))
    assert set(results.param_gain) == set(range(10, 51))
    best = results.loc[search.best_index_]
    assert best["rank"] == 1
    assert best.params == search.best_params_
    assert best.score == search.best_score_ == -results.between_class.min()
    expected = SDPTransformer(**search.best_params_).fit_transform(X)
    assert_array_equal(search.transform(X), expected)
    assert_array_equal(
        SDPSearch(n_jobs=2).fit(X, y).cv_results_["score"], results.score
    )


def test_ties_go_to_the_first_candidate(data):
    search = SDPSearch(param_grid={"n_jobs": [2, 1, 3]}).fit(*data)
    assert search.best_index_ == 0
    assert search.cv_results_["rank"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "transformer", [SDPTransformer(), GASFTransformer(image_size=9)]
)
def test_flattening_does_not_change_the_score(data, transformer):
    search = SDPSearch(transformer, {"flatten": [False, True]}).fit(*data)
    assert np.ptp(search.cv_results_["score"]) == 0


def test_a_callable_criterion_and_its_nan_ranks_last(data):
    def smallest_but_not_8(images, y, groups):
        assert_array_equal(y, data[1])
        assert_array_equal(groups, data[2])
        return np.nan if images.shape[-1] == 8 else -images.shape[-1]

    grid = {"image_size": [8, 12, 10]}
    search = SDPSearch(param_grid=grid, criterion=smallest_but_not_8).fit(*data)
    assert search.cv_results_["rank"].tolist() == [3, 2, 1]
    assert search.best_score_ == -10


def test_nested_parameters_reach_the_default_transformer(data):
    search = SDPSearch(param_grid=GAINS).set_params(transformer__image_size=16)
    assert search.fit_transform(*data[:2]).shape == (30, 3, 16, 16)


def test_memory_does_not_grow_with_the_candidates_nor_hold_dense_images(rng):
    X, y = rng.normal(size=(400, 64)), np.arange(400) % 2

    def peak(n_candidates):
        tracemalloc.start()
        SDPSearch(param_grid={"gain": range(n_candidates)}).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak(1)
    few, many = peak(4), peak(100)
    assert many - few < 224**2 * 8
    assert many < 400 * 224**2 / 4


def test_a_progress_bar_only_with_verbose_on_a_terminal(data, capsys, monkeypatch):
    SDPSearch(param_grid=GAINS, verbose=1).fit(*data)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    SDPSearch(param_grid=GAINS).fit(*data)
    assert capsys.readouterr() == ("", "")
    SDPSearch(param_grid=GAINS, verbose=1).fit(*data)
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("params", "changes", "message"),
    [
        ({}, {"y": ["new"] * 30}, "one class, 'new'"),
        ({}, {"y": [0, 1]}, "y must hold one value for each window: expected 30"),
        ({}, {"y": ["a", "b", np.nan] * 10}, "y is missing.*window 2"),
        ({}, {"groups": [0, 1]}, "groups must hold one value"),
        ({"criterion": "best"}, {}, "criterion must be one of"),
        ({"criterion": "contrast"}, {"groups": None}, "needs groups.*routing"),
        ({"criterion": "contrast"}, {"groups": [1] * 30}, "at least two groups"),
        (
            {"criterion": "contrast"},
            {"groups": [0, 1] * 15, "y": [0, 1] * 15},
            "a class that occurs in two groups",
        ),
        ({"criterion": lambda *_: np.nan, "param_grid": {}}, {}, "NaN for every"),
        ({"param_grid": {"lag": [1, 64]}}, {}, "lag must be below"),
        ({"param_grid": {"delay": [1]}}, {}, "Invalid parameter 'delay'"),
        ({"param_grid": []}, {}, "no candidate"),
    ],
)
def test_bad_input(data, params, changes, message):
    arguments = dict(zip(["X", "y", "groups"], data, strict=True)) | changes
    with pytest.raises(ValueError, match=message):
        SDPSearch(**params).fit(**arguments)


@pytest.mark.parametrize(
    ("grid", "sign", "expected"),
    [
        ({"dot_size": [2, 3, 4]}, 1, {"dot_size": "highest"}),
        ({"dot_size": [2, 3, 4], "render": ["dots"]}, -1, {"dot_size": "lowest"}),
        ({"dot_size": [1, 2, 3]}, -1, {}),
        ({"dot_size": [2, 3]}, 1, {}),
    ],
)
def test_a_winner_on_the_edge_is_pointed_out(data, recwarn, grid, sign, expected):
    search = SDPSearch(None, grid, criterion=lambda images, *_: sign * images.mean())
    assert search.fit(*data).on_edge_ == expected
    assert ["edge of param_grid" in str(w.message) for w in recwarn] == [True] * len(
        expected
    )


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("best", [1, 2])
def test_the_display_points_out_the_edge(data, best):
    scores = iter(np.arange(3) == best)
    grid = {"gain": [10, 20, 30], "lag": [1]}
    search = SDPSearch(None, grid, criterion=lambda *_: next(scores)).fit(*data)
    title = SearchDisplay.from_estimator(search).ax_.get_title()
    assert ("edge (highest gain)" in title) == (best == 2)


def test_the_multiprocessing_backend_gives_the_same_scores(data):
    alone = SDPSearch(param_grid=GAINS).fit(*data).cv_results_["score"]
    with parallel_config("multiprocessing"):
        shared = SDPSearch(param_grid=GAINS, n_jobs=2).fit(*data).cv_results_["score"]
    assert_array_equal(shared, alone)


def test_another_encoder_needs_its_own_grid(data):
    with pytest.raises(ValueError, match="give a param_grid of its own"):
        SDPSearch(GASFTransformer()).fit(*data)
