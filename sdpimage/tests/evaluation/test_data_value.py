"""What a sensor, or another training tool, is worth."""

from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sdpimage as sdp

WEAR = np.tile([0.1, 0.2, 0.5, 0.6], 6)
STATES = np.where(WEAR > 0.3, "worn", "fresh")
TOOLS = np.repeat(list("ABCDEF"), 4)


def model(y):
    swing = FunctionTransformer(np.std, kw_args={"axis": -1})
    if y is WEAR:
        return sdp.RecordingRegressor(make_pipeline(swing, LinearRegression()))
    return sdp.RecordingClassifier(make_pipeline(swing, GaussianNB()))


@pytest.fixture
def cuts(rng):
    """Only the force grows with wear. Every other file lists its channels reversed."""
    signals = rng.normal(size=(24, 2, 1024))
    signals[:, 1] *= 1 + 2 * WEAR[:, np.newaxis]
    return [
        sdp.Recording(x[:: (-1) ** i], ["hum", "force"][:: (-1) ** i], tool=TOOLS[i])
        for i, x in enumerate(signals)
    ]


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize(
    ("y", "name"), [(STATES, "balanced_accuracy"), (WEAR, "mean_absolute_error")]
)
def test_the_channel_that_carries_the_wear_matters(cuts, y, name):
    folds = GroupKFold(2).split(y, y, TOOLS)
    display = sdp.ImportanceDisplay.from_estimator(model(y), cuts, y, cv=folds)
    table = display.importance
    hum, force = table.loc["hum"], table.loc["force"]
    assert force.interval_high >= force.importance >= force.interval_low > 0.1
    assert abs(hum.importance) < 0.02
    assert hum.alone == force.without
    whole = sdp.evaluate(model(y), cuts, y, cv=GroupKFold(2), baselines=False)
    assert_allclose(table["all"], whole.summary[table.columns.name].iloc[0])
    assert table.columns.name == name
    labels = display.axes_[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["force", "hum"]


def test_files_are_left_on_disk_and_score_as_arrays_do(cuts, tmp_path):
    lines = ["file,tool,label"]
    for i, cut in enumerate(cuts[:12]):
        np.savez(
            tmp_path / f"{i}.npz", **dict(zip(cut.channels, cut.signal, strict=True))
        )
        lines.append(f"{i}.npz,{cut.tool},{STATES[i]}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    data = sdp.read_manifest(tmp_path)
    table = sdp.channel_importance(model(STATES), data.recordings, data.y)
    expected = sdp.channel_importance(model(STATES), cuts[:12], STATES[:12])
    assert_frame_equal(table, expected)
    assert table["interval_low"].isna().all()  # Three tools are too few.


class ToolSpy(DummyClassifier):
    seen: ClassVar = []

    def fit(self, X, y):
        self.tools_ = {recording.tool for recording in X}
        return super().fit(X, y)

    def predict(self, X):
        self.seen.append((self.tools_, frozenset(recording.tool for recording in X)))
        return super().predict(X)


def test_the_curve_trains_on_nested_tools_and_tests_on_the_same_others(cuts):
    ToolSpy.seen.clear()
    curve = sdp.tool_learning_curve(ToolSpy(), cuts, STATES, cv=2, n_repeats=1)
    assert curve.index.tolist() == [1, 2, 3]
    tests = {test for _, test in ToolSpy.seen}
    assert len(tests) == 2
    for test in tests:
        one, two, three = (train for train, other in ToolSpy.seen if other == test)
        assert one < two < three
        assert (len(three), three & test) == (3, set())


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("y", [STATES, WEAR], ids=["classes", "wear"])
def test_the_curve_ends_at_the_score_of_evaluate(cuts, y):
    display = sdp.ToolCurveDisplay.from_estimator(
        model(y), cuts, y, cv=2, n_tools=[2, 3]
    )
    curve = display.curve
    whole = sdp.evaluate(model(y), cuts, y, cv=2, baselines=False).summary
    assert curve.score[3] == pytest.approx(whole[curve.columns.name].iloc[0])
    assert curve["std"][3] == pytest.approx(0)
    assert curve.score.between(curve.interval_low, curve.interval_high).all()
    assert_allclose(display.line_.get_xydata(), np.c_[[2, 3], curve.score])


def test_tools_of_one_class_each_start_at_two_and_blanks_are_skipped(cuts):
    y = np.repeat(["fresh", "worn"], 12).astype(object)
    y[[0, 13]] = "", None
    assert sdp.tool_learning_curve(ToolSpy(), cuts, y).index[0] == 2
    with pytest.raises(ValueError, match="n_tools must lie from 2"):
        sdp.tool_learning_curve(ToolSpy(), cuts, y, n_tools=[1, 2])


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize("function", [sdp.channel_importance, sdp.tool_learning_curve])
def test_a_tool_on_both_sides_is_refused(cuts, function):
    with pytest.raises(ValueError, match="both sides"):
        function(model(STATES), cuts, STATES, cv=KFold(5))


def test_one_channel_is_refused(rng):
    with pytest.raises(ValueError, match="at least two channels"):
        sdp.channel_importance(model(STATES), rng.random((24, 600)), STATES, TOOLS)
