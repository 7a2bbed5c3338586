import numpy as np
import pytest
from numpy.testing import assert_allclose

from sdpimage import (
    Manifest,
    RecordingClassifier,
    RecordingRegressor,
    SDPTransformer,
    compare_models,
    describe_model,
    judge_cuts,
    list_cuts,
    load_model,
    make_regressor,
    save_images,
    train_model,
)
from sdpimage.shop import find_alarms

from .folders import PATTERN, STATES


def relabel(data, y, wear):
    states = {"classes": STATES["names"], "thresholds": STATES["thresholds"]}
    return Manifest(data.recordings, y, wear=wear, **states)


def test_train_takes_the_model_that_does_better_on_unseen_tools(data):
    model = train_model(data)
    assert isinstance(model, RecordingRegressor)
    plain = make_regressor(**STATES).fit(data.recordings, data.wear)
    assert_allclose(
        model.predict(data.recordings[:3]), plain.predict(data.recordings[:3])
    )
    about = describe_model(model)
    assert about["trained_on"]["states"] == data.counts
    assert 0 < about["scores"]["mean_absolute_error"] < data.wear.std()

    # With the middle state at the loud end, wear is no line, but states stay apart.
    y = np.array(STATES["names"])[[0, 2, 1]][np.digitize(data.wear, [0.25, 0.55])]
    wear = np.select([y == "fresh", y == "used"], [0.1, 0.3], 0.5)
    assert isinstance(train_model(relabel(data, y, wear)), RecordingClassifier)


def test_numbered_states_with_gaps_are_scored_too(data):
    y = np.digitize(data.wear, [0.45]).astype(object)
    y[::4] = ""
    model = train_model(Manifest(data.recordings, y), max_windows=1)
    assert describe_model(model)["scores"]["balanced_accuracy"] > 0.5


def test_sparse_wear_and_an_unmeasured_tool_are_compared_on_the_measured_cuts(data):
    rows = np.arange(len(data.y))
    is_kept = (rows % 2 == rows // 6 % 2) & (data.groups != "T05")
    y, wear = np.where(is_kept, data.y, ""), np.where(is_kept, data.wear, np.nan)
    comparison = compare_models(relabel(data, y, wear), folds=3)
    states = comparison.advice.states
    assert set(states.by_class["support"].groupby("method").sum()) == {is_kept.sum()}
    for method in ("tracker", "regressor"):
        assert states.summary["balanced_accuracy"][method] == pytest.approx(
            comparison.tracking.summary["balanced_accuracy"][method]
        )
    assert comparison.report().count("<svg class=") == 5 + 3


def test_a_tracker_keeps_bad_cuts_in_the_history_and_heeds_measurements(
    shop, tracker_file, tmp_path
):
    tracker = load_model(tracker_file)
    files = sorted((shop / "machine/T06").iterdir())
    rows = [f"{file},T06,{order}," for order, file in enumerate(files, start=1)]
    rows[2] = "lost.csv,T06,3,"
    rows[4] += "0.05"
    rows += [f"{files[0]},T06,1,", f"{files[0]},T07,,"]
    (tmp_path / "manifest.csv").write_text("\n".join(["file,tool,order,wear", *rows]))
    cuts = list_cuts(tracker, manifest=tmp_path)
    told, alone = (judge_cuts(tracker, cuts, use_wear=use) for use in (True, False))
    assert told["status"][[2, 6, 7]].tolist() == ["error"] * 3
    assert told["verdict"][[2, 6, 7]].isna().all()
    assert told["wear"][2] > told["wear"][1]
    assert "same cut" in told["message"][6]
    assert_allclose(told["wear"][:5], [*alone["wear"][:4], 0.05])
    assert find_alarms(alone) == ["T06"]
    assert find_alarms(told[:5]) == []

    cuts = list_cuts(tracker, shop / "machine", pattern=PATTERN)
    own_risk = tracker.max_risk
    bold, wary = (judge_cuts(tracker, cuts, max_risk=risk) for risk in (0.99, 1e-9))
    assert bold["alarm"].sum() < wary["alarm"].sum()
    assert tracker.max_risk == own_risk


def test_interrupted_images_can_be_made_again(data, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    encoder = SDPTransformer(image_size=8)
    with monkeypatch.context() as patch:
        patch.setattr("sdpimage.shop._images.write_csv", interrupt)
        with pytest.raises(KeyboardInterrupt):
            save_images(data, tmp_path, encoder, max_windows=2)
    index = save_images(data, tmp_path, encoder, max_windows=1)
    assert sorted(tmp_path.rglob("*.png")) == sorted(
        tmp_path / n for n in index["image"]
    )
