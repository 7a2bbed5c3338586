import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, get_config
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    cross_validate,
)
from sklearn.multiclass import OutputCodeClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import SVC

from sdpimage import (
    Recording,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    SignalFeatures,
)

from ..helpers import FirstSample, GroupSpy


def test_a_verdict_is_the_mean_of_the_window_probabilities(rng):
    # The long one spans batches, and the last is 'b' by mean but 'a' by vote.
    recordings = [rng.random(700), rng.random(5), np.array([0.4, 0.4, 1.0])]
    model = RecordingClassifier(FirstSample(), window=1).fit(
        recordings, ["a", "b", "a"]
    )
    assert_allclose(
        model.predict_proba(recordings)[:, 1], [r.mean() for r in recordings]
    )
    assert model.predict(recordings)[2] == "b"
    assert not hasattr(model, "decision_function")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        RidgeClassifier(),
        OutputCodeClassifier(RidgeClassifier(), code_size=9, random_state=0),
    ],
)
def test_estimators_without_probabilities(rng, estimator, n_classes):
    y = np.arange(12) % n_classes
    X = np.tile(np.eye(3)[y], 5) + rng.normal(0, 0.1, (12, 15))
    model = RecordingClassifier(estimator, window=3).fit(X, y + 5)
    assert_array_equal(model.predict(X), y + 5)
    assert not hasattr(model, "predict_proba")
    assert hasattr(model, "decision_function") == hasattr(
        estimator, "decision_function"
    )


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("tools", "groups", "expected"),
    [
        ("ab", [7, 8], [7, 7, 8, 8]),
        ("ab", None, list("aabb")),
        ([None] * 2, None, [0, 0, 1, 1]),
    ],
)
def test_groups_reach_every_step_that_takes_them(routing, tools, groups, expected):
    GroupSpy.seen.clear()
    union = make_union(GroupSpy(), make_pipeline(GroupSpy()))
    model = RecordingClassifier(
        make_pipeline(GroupSpy(), union, RidgeClassifier()), window=2
    )
    with config_context(enable_metadata_routing=routing):
        model.fit(
            [Recording(np.arange(4), tool=tool) for tool in tools], [0, 1], groups
        )
        assert get_config()["enable_metadata_routing"] == routing
    assert [seen.tolist() for seen in GroupSpy.seen] == [expected] * 3


class Unroutable(RidgeClassifier):
    def get_metadata_routing(self):
        raise NotImplementedError


@pytest.mark.parametrize("head", [RidgeClassifier(), Unroutable()])
def test_groups_reach_an_inner_splitter(simulated, head):
    GroupSpy.seen.clear()
    inner = make_pipeline(GroupSpy(), head)
    search = GridSearchCV(inner, {}, cv=GroupKFold(3))
    RecordingClassifier(search).fit(simulated.recordings, simulated.y)
    assert [len(set(groups)) for groups in GroupSpy.seen] == [4, 4, 4, 6]


@pytest.mark.parametrize("routing", [False, True])
def test_nested_search_over_the_window_with_contrast(simulated, routing):
    encoder = SDPTransformer(image_size=16, flatten=True, scale="dataset")
    search = SDPSearch(encoder, {"gain": [20, 40]}, criterion="contrast")
    model = RecordingClassifier(make_pipeline(search, RidgeClassifier()))
    tuned = GridSearchCV(
        model, {"window": [256, 512]}, cv=GroupKFold(2), error_score="raise"
    )
    groups = {"groups": simulated.groups}
    with config_context(enable_metadata_routing=routing):
        results = cross_validate(
            tuned,
            simulated.recordings,
            simulated.y,
            cv=GroupKFold(3),
            params=groups,
            return_estimator=True,
            **({} if routing else groups),
        )
    for fitted in results["estimator"]:
        encoder = fitted.best_estimator_.estimator_[0]
        assert encoder.window_shape_ == (3, fitted.best_params_["window"])


def test_predict_holds_recordings_to_the_sensors_of_fit():
    signal = np.array([[0.9], [0.2]])
    trained_on = [Recording(signal, ["x", "y"], 100)] * 2
    model = RecordingClassifier(FirstSample(), window=1).fit(trained_on, [0, 1])
    swapped = Recording(signal[::-1], ["y", "x"])
    assert_allclose(model.predict_proba([swapped, signal])[:, 1], 0.9)
    for recording, message in [
        (Recording(signal, sample_rate=50), "50 Hz"),
        (signal[0], "has 1 channels"),
        (signal * np.nan, "recording 1, channel 'x' contains NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict([signal, recording])


@pytest.mark.parametrize(
    ("y", "message"), [([1, 1], "one class"), ([0, 1, 1], "expected 2")]
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        RecordingClassifier(FirstSample(), window=2).fit(np.zeros((2, 4)), y)


def test_a_step_that_a_search_swaps_in_gets_the_groups(simulated):
    GroupSpy.seen.clear()
    inner = Pipeline([("first", SignalFeatures()), ("head", RidgeClassifier())])
    search = GridSearchCV(inner, {"first": [GroupSpy()]}, cv=GroupKFold(2))
    model = RecordingClassifier(search).fit(simulated.recordings, simulated.y)
    assert [len(set(groups)) for groups in GroupSpy.seen] == [3, 3, 6]
    assert list(model.estimator_.best_estimator_.named_steps) == ["first", "head"]


def test_an_estimators_own_rule_decides(rng):
    y = np.arange(30) % 3
    X = np.tile(np.eye(3)[y], 4) + rng.normal(0, 0.05, (30, 12))
    ovo = RecordingClassifier(SVC(decision_function_shape="ovo"), window=3).fit(X, y)
    assert_array_equal(ovo.predict(X), y)
    wary = FixedThresholdClassifier(FirstSample(), threshold=0.2)
    model = RecordingClassifier(wary, window=1).fit([[0.1], [0.9]], [0, 1])
    assert model.predict([[0.1], [0.3]]).tolist() == [0, 1]
    assert_allclose(model.predict_proba([[0.3]]), [[0.7, 0.3]])


@pytest.mark.parametrize(
    ("tools", "groups", "y", "message"),
    [
        (["W1", "w1"], None, "ab", "tools 'W1' and 'w1'"),
        (["A", "A"], [1, 2], "ab", "Tool 'A' lies in the groups 1 and 2"),
        (["A", "B"], None, ["Worn", "worn"], "labels 'Worn' and 'worn'"),
    ],
)
def test_names_that_would_leak_or_split_a_class(tools, groups, y, message):
    recordings = [Recording([0, 1], tool=tool) for tool in tools]
    with pytest.raises(ValueError, match=message):
        RecordingClassifier(FirstSample(), window=2).fit(recordings, list(y), groups)
