"""Every sample holds its recording's number, so a spy can tell what it was shown."""

from typing import ClassVar

import numpy as np
import pytest
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline, make_union

from sdpimage import (
    CNNClassifier,
    Manifest,
    Recording,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    ToolKFold,
    evaluate,
    hold_out_groups,
)

from ..helpers import GroupSpy

pytestmark = pytest.mark.filterwarnings("ignore::sdpimage.DoubtWarning")

TOOLS = np.repeat(list("abcdefg"), 4)
Y = np.tile(["new", "new", "used", "worn"], 7)
RECORDINGS = [Recording(np.full(8, float(number))) for number in range(len(Y))]


def tools_in(X):
    return TOOLS[np.reshape(X, (len(X), -1))[:, 0].astype(int)]


class Spy(GroupSpy):
    """Logs the tools it was fitted on beside those of each later call."""

    calls: ClassVar = []

    def fit(self, X, y=None, groups=None):
        assert list(groups) == list(tools_in(X))
        self.tools_ = frozenset(groups)
        return self

    def fit_transform(self, X, y=None, groups=None):
        return super().transform(self.fit(X, y, groups) and X)

    def transform(self, X):
        self.calls.append((self.tools_, frozenset(tools_in(X))))
        return super().transform(X)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("nesting", ["none", "inside", "outside"])
@pytest.mark.parametrize("cv", [None, 3, LeaveOneGroupOut()])
def test_no_group_reaches_both_sides_of_any_split(cv, nesting, routing):
    Spy.calls.clear()
    model = make_pipeline(make_union(Spy(), Spy()), DummyClassifier())
    if nesting == "inside":
        model = GridSearchCV(model, {}, cv=GroupKFold(2), error_score="raise")
    model = RecordingClassifier(model, window=4)
    if nesting == "outside":
        model = GridSearchCV(
            model, {"window": [4]}, cv=GroupKFold(2), error_score="raise"
        )
    with config_context(enable_metadata_routing=routing):
        result = evaluate(model, RECORDINGS, Y, TOOLS, cv=cv, baselines=False)

    assert sorted(result.predictions.recording) == list(range(len(Y)))
    tested = [set(fold.group) for _, fold in result.predictions.groupby("fold")]
    calls_a_fold = 2 * (1 if nesting == "none" else 3)
    assert len(Spy.calls) == len(tested) * calls_a_fold
    for index, (fitted_on, applied_to) in enumerate(Spy.calls):
        assert not fitted_on & applied_to
        assert not fitted_on & tested[index // calls_a_fold]


def test_the_spy_sees_the_leak_that_is_asked_for():
    Spy.calls.clear()
    model = RecordingClassifier(make_pipeline(Spy(), DummyClassifier()), window=4)
    evaluate(model, RECORDINGS, Y, TOOLS, leakage=True, baselines=False)
    assert [bool(a & b) for a, b in Spy.calls] == [False] * 5 + [True] * 5


def test_nothing_fitted_depends_on_the_test_data(simulated):
    search = SDPSearch(
        SDPTransformer(scale="dataset", image_size=24),
        {"gain": [10, 40]},
        criterion="contrast",
    )
    cnn = CNNClassifier(early_stopping=True, max_epochs=2, class_weight="balanced")
    train, test = hold_out_groups(simulated.y, simulated.groups, random_state=0)

    def fitted(recordings, y):
        options = {"cv": [(train, test)], "baselines": False, "return_estimators": True}
        result = evaluate(
            make_pipeline(search, cnn), recordings, y, simulated.groups, **options
        )
        model = result.estimators["Pipeline"][0]
        scores = model.estimator_[0].cv_results_["score"]
        return np.append(scores, model.predict_proba(simulated.recordings))

    altered, y = list(simulated.recordings), simulated.y.copy()
    for index in test:
        altered[index], y[index] = Recording(-9 * altered[index].signal), y[0]
    np.testing.assert_array_equal(
        fitted(altered, y), fitted(simulated.recordings, simulated.y)
    )


@pytest.mark.parametrize("cv", [KFold(3), [(np.arange(5), np.arange(5, 28))]])
def test_a_split_through_a_group_is_refused(cv):
    with pytest.raises(ValueError, match=r"group '[bc]' on both sides of fold 0"):
        evaluate(DummyClassifier(), RECORDINGS, Y, TOOLS, cv=cv)


@pytest.mark.parametrize("seed", range(20))
def test_the_default_split_trains_on_every_class_or_says_why_not(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, rng.integers(2, 14), 28)
    y = rng.permutation([0] * 20 + [1] * 6 + [2] * 2)
    arguments = DummyClassifier(), RECORDINGS, y, groups
    if min(len(set(groups[y == label])) for label in range(3)) == 1:
        with pytest.raises(ValueError, match="occurs only in group"):
            evaluate(*arguments)
    else:
        table = evaluate(*arguments, baselines=False).predictions
        assert sorted(table.recording) == list(range(28))
        for fold in set(table.fold):
            assert set(table.true[table.fold != fold]) == {0, 1, 2}


def test_one_signal_under_two_tools_is_refused(simulated):
    cuts = list(simulated.recordings)
    cuts[7] = cuts[7].replace(signal=cuts[0].signal[::-1])
    with pytest.raises(ValueError, match=r"'tool01' and .* 'tool02' hold the same"):
        evaluate(DummyClassifier(), cuts, simulated.y)


def test_short_rows_may_be_equal_by_chance():
    rows = np.tile([[0, 1], [1, 0]], (14, 1))
    result = evaluate(DummyClassifier(), rows, Y, TOOLS, baselines=False)
    assert len(result.predictions) == 28


def test_two_recordings_of_one_cut_are_refused(simulated):
    cuts = [simulated.recordings[0].replace(order=2), *simulated.recordings[1:]]
    with pytest.raises(ValueError, match="both cut 2 of tool 'tool01'"):
        evaluate(DummyClassifier(), cuts, simulated.y)


def test_the_splitter_reads_the_tools_that_recordings_carry():
    Spy.calls.clear()
    cuts = [r.replace(tool=tool) for r, tool in zip(RECORDINGS, TOOLS, strict=True)]
    model = RecordingClassifier(make_pipeline(Spy(), DummyClassifier()))
    GridSearchCV(model, {"window": [4]}, cv=ToolKFold(3), error_score="raise").fit(
        cuts, Y
    )
    assert [len(fitted_on ^ applied_to) for fitted_on, applied_to in Spy.calls] == [
        7
    ] * 3
    with pytest.raises(ValueError, match="unless every recording has a tool"):
        list(ToolKFold().split(RECORDINGS, Y))


def test_the_default_folds_are_stratified():
    tools = np.repeat(np.arange(20), 2)
    y = tools < 5
    folds = ToolKFold().split(np.zeros((40, 3)), y, tools)
    assert [y[test].sum() for _, test in folds] == [2] * 5


def test_interpolated_cuts_are_trained_on_and_never_scored():
    Spy.calls.clear()
    cuts = [r.replace(tool=tool) for r, tool in zip(RECORDINGS, TOOLS, strict=True)]
    data = Manifest(cuts, Y, wear=np.tile([0, 1, 2, 3], 7), measured=TOOLS != "g")
    model = RecordingClassifier(make_pipeline(Spy(), DummyClassifier()), window=4)
    result = evaluate(model, data.recordings, data.y, cv=7, baselines=False)
    assert set(result.predictions.group) == set("abcdef")
    assert all("g" in fitted_on for fitted_on, _ in Spy.calls)
