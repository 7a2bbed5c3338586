import re
from html import unescape

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier

from sdpimage import (
    Manifest,
    Recording,
    RecordingDisplay,
    WearTracker,
    evaluate,
    make_check_report,
    make_report,
)

WORN = "<script>磨损"


def headline(page):
    return unescape(re.search('class="headline">(.*?)<', page)[1])


@pytest.mark.parametrize(
    ("model", "n_tools", "advice"),
    [
        (RidgeClassifier(), 6, "Worth using"),
        (RidgeClassifier(), 3, "too few tools"),
        (DummyClassifier(), 6, "Do not use this yet"),
    ],
)
def test_the_report_opens_with_what_the_scores_allow(rng, model, n_tools, advice):
    is_worn = np.tile([False, True], 2 * n_tools)
    X = rng.normal(size=(len(is_worn), 16)) + 9 * is_worn[:, np.newaxis]
    y, groups = np.where(is_worn, WORN, "new"), np.arange(len(X)) // 4
    page = make_report(evaluate(model, X, y, groups, cv=3, labels=["new", WORN]))
    assert advice in headline(page)
    assert "<script" not in page
    assert f"cuts that are really '{WORN}'" in unescape(page)


@pytest.mark.parametrize("thresholds", [[0.5], None])
def test_a_report_of_wear_alone(simulated, thresholds):
    tracker = WearTracker(thresholds, features=None, max_risk=None, patience=9)
    result = evaluate(tracker, simulated.recordings, simulated.wear, cv=2)
    page = make_report(
        result, data=Manifest(simulated.recordings, [""] * 36, wear_unit="µm")
    )
    assert page.count("Wear (µm) against Cut") == 6
    if thresholds:
        assert "it MISSED 6" in page
        assert "misses most worn tools" in headline(page)
    else:
        assert "cannot yet say when a tool is worn" in headline(page)


def test_each_finding_is_drawn_and_marked_in_its_tools_life(simulated):
    recordings, wear = list(simulated.recordings[:12]), simulated.wear[:12].copy()
    dead = recordings[3].signal * [[1], [1e-3], [1]]
    recordings[3], wear[8] = recordings[3].replace(signal=dead), 0
    page = make_check_report(Manifest(recordings, [""] * 12, wear=wear))
    findings, levels = page.split("Each tool's level")
    assert "Fy against Seconds" in findings
    assert "Wear against Cut" in findings
    assert (levels.count("<svg"), levels.count('class="mark"')) == (6, 1)


@pytest.mark.usefixtures("pyplot")
def test_a_recording_shows_its_cutting_and_its_spectrum_in_hertz(rng):
    tone = (
        3
        * np.sin(2 * np.pi * 250 * np.arange(9000) / 2000)
        * np.repeat([0, 1, 0], 3000)
    )
    recording = Recording(tone + rng.normal(0, 0.01, 9000), ["$\\F$"], 2000, units="N")
    display = RecordingDisplay.from_recording(recording)
    display.figure_.canvas.draw()
    [(start, stop)] = display.spans
    assert 3000 <= start < stop <= 6000 < stop - start + 3600
    hertz, amplitude = display.axes_[0, 1].lines[0].get_data()
    assert (hertz[amplitude.argmax()], amplitude.max()) == pytest.approx((250, 3), 0.01)
    assert display.axes_[0, 0].get_ylabel().endswith("(N)")
