import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from sdpimage import SDP_PAPER_STATES, RecordingClassifier, SignalFeatures, evaluate


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 90, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(90, 4)) + y[:, None]
    return X, np.array(["new", "used", "worn"])[y], np.repeat(np.arange(9), 10)


@pytest.fixture(scope="module")
def result(rows):
    methods = {
        "logistic": LogisticRegression(),
        "twin": LogisticRegression(),
        "ridge": RidgeClassifier(),
        "guess": DummyClassifier(strategy="uniform"),
    }
    labels = ["worn", "unheard of", "new", "used"]
    return evaluate(methods, *rows, cv=GroupKFold(3), n_repeats=3, labels=labels)


def repeats(result, name):
    table = result.predictions.query("method == @name")
    return [(part.true, part.predicted) for _, part in table.groupby("repeat")]


def test_predictions_are_out_of_fold(rows, result):
    X, y, groups = rows
    expected = cross_val_predict(
        LogisticRegression(),
        X,
        y,
        groups=groups,
        cv=GroupKFold(3),
        method="predict_proba",
    )
    table = result.predictions.query("method == 'logistic' and repeat == 2")
    table = table.sort_values("recording")
    assert_allclose(table[["proba_new", "proba_used", "proba_worn"]], expected)
    assert_array_equal(table.true, y)
    assert_array_equal(table.group, groups)


@pytest.mark.parametrize("name", ["ridge", "guess"])
def test_scores_equal_scikit_learns_on_pooled_predictions(result, name):
    columns = ["accuracy", "balanced_accuracy", "precision", "recall", "f1"]
    scores = [
        [
            metrics.accuracy_score(*pair),
            metrics.balanced_accuracy_score(*pair),
            *metrics.precision_recall_fscore_support(*pair, average="macro")[:3],
        ]
        for pair in repeats(result, name)
    ]
    row = result.summary.loc[name]
    assert_allclose(list(row[columns]), np.mean(scores, axis=0))
    spread = list(row[[f"{column}_std" for column in columns]])
    assert_allclose(spread, np.std(scores, axis=0, ddof=1), atol=1e-12)
    assert (row.accuracy_std > 1e-9) == (name == "guess")
    assert f"{row.f1:.3f} ± {row.f1_std:.3f}" in repr(result)


def test_tables_by_class_and_group_and_the_confusion_matrix(result):
    true, predicted = repeats(result, "ridge")[0]
    options = {"labels": result.labels}
    expected = metrics.precision_recall_fscore_support(
        true, predicted, zero_division=0, **options
    )
    assert result.by_class.loc["ridge"].index[0] == "worn"
    assert_allclose(result.by_class.loc["ridge"], np.transpose(expected))
    matrix = metrics.confusion_matrix(true, predicted, **options)
    assert_array_equal(result.confusion("ridge"), 3 * matrix)
    by_group = (true == predicted).groupby(result.predictions.group).mean()
    assert_allclose(result.by_group.loc["ridge", "accuracy"], by_group)
    assert_array_equal(result.by_group.support, 10)
    with pytest.raises(ValueError, match="name must be one of 'logistic'"):
        result.confusion("other")


def test_the_interval_resamples_whole_groups(result, rng):
    table = result.predictions.query("method == 'ridge' and repeat == 0")
    table = table.sort_values("recording")
    true, right = table.true.to_numpy(), (table.true == table.predicted).to_numpy()
    scores = []
    for drawn in rng.integers(0, 9, (2000, 9)):
        taken = np.arange(90).reshape(9, 10)[drawn].ravel()
        scores.append(
            np.mean([right[taken][true[taken] == c].mean() for c in set(true[taken])])
        )
    ours = list(result.summary.loc["ridge", ["interval_low", "interval_high"]])
    assert_allclose(ours, np.percentile(scores, [2.5, 97.5]), atol=0.015)


def test_differences_are_paired(result):
    assert_array_equal(result.differences.loc["logistic", "twin"], 0)
    gap = result.differences.loc["ridge", "chance"]
    assert gap.difference == pytest.approx(
        result.summary.balanced_accuracy["ridge"] - 1 / 3
    )
    assert 0 < gap.interval_low < gap.difference < gap.interval_high


def test_times_cover_every_fit(result):
    times = result.times.query("method == 'ridge'")
    assert len(times) == 9
    assert result.summary.fit_time["ridge"] == pytest.approx(times.fit_time.sum() / 3)
    assert (times.predict_time > 0).all()


@pytest.mark.parametrize(("n_groups", "has_interval"), [(4, False), (5, True)])
def test_no_interval_below_five_groups(rows, n_groups, has_interval):
    X, y, groups = rows
    result = evaluate(RidgeClassifier(), X, y, groups % n_groups)
    assert (result.summary.interval_low.notna() == has_interval).all()
    assert (result.differences.interval_high.notna() == has_interval).all()


def test_a_training_fold_that_lacks_a_class_keeps_the_columns(rows):
    X, y, groups = rows
    y = np.where(groups == 0, "broken", y)
    result = evaluate(
        LogisticRegression(), pd.DataFrame(X), y, groups, cv=LeaveOneGroupOut()
    )
    table = result.predictions.query("method == 'LogisticRegression'")
    assert_array_equal(table.proba_broken[table.group == 0], 0)
    assert_array_equal(
        table.filter(like="proba_").idxmax(axis=1), "proba_" + table.predicted
    )


def test_seeds_differ_by_repeat_and_workers_agree(rows):
    guess = make_pipeline(DummyClassifier(strategy="uniform", random_state=7))
    options = {"n_repeats": 2, "cv": 2, "baselines": False, "return_estimators": True}
    serial, parallel = (evaluate(guess, *rows, n_jobs=n, **options) for n in (1, 2))
    pd.testing.assert_frame_equal(serial.predictions, parallel.predictions)
    assert [model[0].random_state for model in serial.estimators["Pipeline"]] == [
        7,
        7,
        8,
        8,
    ]


def test_baselines_and_labelled_leakage(simulated):
    nearest = make_pipeline(SignalFeatures(n_bands=0), KNeighborsClassifier(1))
    result = evaluate(
        {"1-NN": RecordingClassifier(nearest, window=200, max_windows=5)},
        simulated.recordings,
        simulated.y,
        simulated.groups,
        labels=SDP_PAPER_STATES,
        leakage=True,
        return_estimators=True,
    )
    scores, leaked = (
        result.summary.balanced_accuracy,
        "1-NN (leakage: shuffled windows)",
    )
    assert list(scores.index) == [
        "1-NN",
        "classical features",
        "cut number",
        "chance",
        leaked,
    ]
    assert list(scores.index[result.summary.leakage]) == [leaked]
    assert scores["chance"] == pytest.approx(1 / 5)
    assert scores["cut number"] > 0.6
    assert scores[leaked] > scores["1-NN"] + 0.1
    assert leaked not in set(result.predictions.method) | set(
        result.differences.index.levels[0]
    )
    features = result.estimators["classical features"][0]
    assert (features.window, features.max_windows) == (200, 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimators": {}}, "estimators is empty"),
        ({"estimators": [RidgeClassifier()]}, "a dict of them"),
        ({"estimators": {"chance": RidgeClassifier()}}, "which is a baseline's"),
        ({"y": [0, 1]}, "y must hold one value for each recording"),
        ({"groups": None}, "groups must hold one value"),
        ({"groups": np.zeros(90)}, "at least two groups"),
        ({"labels": ["new", "used"]}, "labels must list each class"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"cv": 10}, "cv == 10, must be <= 9"),
        ({"cv": []}, "at least one fold"),
    ],
)
def test_bad_input(rows, changes, message):
    arguments = dict(zip(["recordings", "y", "groups"], rows, strict=True))
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(**{"estimators": RidgeClassifier()} | arguments | changes)


@pytest.mark.parametrize("estimator", [RidgeClassifier(), LogisticRegression()])
def test_an_estimator_of_rows_is_pointed_to_the_wrapper(simulated, estimator):
    with pytest.raises(TypeError, match="wrap it in RecordingClassifier"):
        evaluate(estimator, simulated.recordings, simulated.y, simulated.groups)


@pytest.fixture
def bayes():
    return RecordingClassifier(make_pipeline(SignalFeatures(), GaussianNB()))


@pytest.mark.parametrize("blank", ["", None, np.nan])
def test_groups_and_order_come_with_the_data_and_blanks_are_skipped(
    simulated, bayes, blank
):
    y = simulated.y.astype(object)
    y[[1, 8]] = blank
    result = evaluate(bayes, simulated.recordings, y, baselines=False)
    assert tuple(result.labels) == SDP_PAPER_STATES
    assert set(range(36)) - set(result.predictions.recording) == {1, 8}
    assert "2 recordings without a label were skipped" in repr(result)


def test_a_withheld_recording_is_scored_and_counted(simulated, bayes, rng):
    cuts = list(simulated.recordings)
    cuts[3] = cuts[3].replace(signal=rng.normal(0, 0.01, cuts[3].shape))
    result = evaluate({"Bayes": bayes}, cuts, simulated.y, baselines=False)
    table = result.predictions.set_index("recording")
    assert (len(table), table.withheld[3]) == (36, True)
    assert result.summary.withheld["Bayes"] == table.withheld.mean() < 0.15


def test_baselines_get_the_settings(simulated, bayes):
    cuts = [
        r.replace(settings={"hint": str(label)})
        for r, label in zip(simulated.recordings, simulated.y, strict=True)
    ]
    result = evaluate(bayes, cuts, simulated.y, return_estimators=True)
    assert result.summary.balanced_accuracy["settings and cut number"] == 1
    assert result.estimators["classical features"][0].settings_.names == ["hint"]


def test_latex_and_html_keep_a_name_as_text(rows, tmp_path):
    result = evaluate({r"[a]_5% <b> & $\x": RidgeClassifier()}, *rows, n_repeats=2)
    assert "&lt;b&gt;" in result._repr_html_()
    latex = result.to_latex()
    assert r"{[}a]\_5\% \textless{}b\textgreater{} \& \$\textbackslash{}x & " in latex
    assert latex.isascii()
    if shutil.which("pdflatex"):
        page = rf"\documentclass{{article}}\begin{{document}}{latex}\end{{document}}"
        (tmp_path / "table.tex").write_text(page)
        command = ["pdflatex", "-halt-on-error", "table.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
