"""Accuracy on unseen groups, one left out at a time, on a folder of data sets.

Each subfolder with a manifest.csv is a set. A recording gives up to 16 disjoint
windows of 512 samples, or 2,048 above 5 kHz, with all channels. Their scores are
averaged into a verdict, and the verdicts of all folds are pooled.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut

import sdpimage as sdp

WINDOWS = {"window": "auto", "max_windows": 16}
VIEWS = [name for name, _ in sdp.make_classifier().estimator["views"].transformer_list]
SETTINGS = [
    "depth_mm",
    "feed_mm_per_rev",
    "feed_mm_per_tooth",
    "load_n",
    "material",
    "rpm",
]


def read_with_settings(manifest, args):
    """Return the set with its cutting settings, or None if it has none."""
    names = [name for name in pd.read_csv(manifest, nrows=0) if name in args.settings]
    return sdp.read_manifest(manifest, settings=names) if names else None


def classify(methods, data, *, baselines=False):
    options = {"cv": LeaveOneGroupOut(), "baselines": baselines, "verbose": 1}
    return sdp.evaluate(methods, data.recordings, data.y, data.groups, **options)


def calibration_error(table, n_bins=5):
    """Return the mean gap between confidence and accuracy, classes weighing alike."""
    weight = 1 / table.groupby("true").true.transform("size")
    shares = table.filter(like="proba_").dropna(axis=1)
    is_right = shares.idxmax(axis=1) == "proba_" + table.true.astype(str)
    gap = weight * (shares.max(axis=1) - is_right)
    bins = pd.qcut(shares.max(axis=1), n_bins, duplicates="drop")
    return gap.groupby(bins, observed=True).sum().abs().sum() / weight.sum()


def compare_rivals(manifest, args):
    import _rivals

    data = sdp.read_manifest(manifest)
    pipelines = {name: _rivals.RIVALS[name]() for name in args.rivals}
    methods = {"default": sdp.make_classifier()}
    methods |= {k: sdp.RecordingClassifier(v, **WINDOWS) for k, v in pipelines.items()}
    # Compiling and loading weights are not timed, for anyone.
    few = np.unique(data.y, return_index=True)[1]
    for method in methods.values():
        recordings = [data.recordings[index] for index in few]
        clone(method).fit(recordings, data.y[few]).judge(recordings)

    result = classify(methods, data)
    summary, gaps = result.summary, result.differences.loc["default"]
    text = "{0.difference:+.2f} ({0.interval_low:+.2f} to {0.interval_high:+.2f})"
    error = calibration_error(result.predictions.query("method == 'default'"))
    return {
        "Balanced accuracy": summary.balanced_accuracy,
        "Seconds": summary.fit_time + summary.predict_time,
        "The default minus each rival": gaps.apply(text.format, axis=1).str.replace(
            r" \(.*nan\)", "", regex=True
        ),
        "Calibration error": pd.Series({"default": error}),
    }


def ablate(manifest, args):
    """Vary the default. Each fold's views are computed once, for all the variants."""
    data = sdp.read_manifest(manifest)
    w = sdp.make_windows(data.recordings, data.y, data.groups, **WINDOWS)
    variants = {
        "default": {},
        **{f"without {view}": {"dropped": view} for view in VIEWS},
        **{f"power={power}": {"power": power} for power in (0, 2, 8)},
        **{
            f"{name}={value}": {"head": sdp.GroupKernelClassifier(**{name: value})}
            for name, values in {"alpha": (0.001, 0.01), "gamma": (0.5, 2)}.items()
            for value in values
        },
        "linear head": {"head": sdp.GroupRidgeClassifier()},
    }
    classes = np.unique(w.y)
    scores = {name: np.zeros((len(w.y), len(classes))) for name in variants}
    for train, test in LeaveOneGroupOut().split(w.X, groups=w.groups):
        sources = {"groups": w.groups[train], "recording": w.recording[train]}
        views = {}
        for name, view in sdp.make_classifier().estimator["views"].transformer_list:
            with config_context(enable_metadata_routing=True):
                known = view.fit_transform(w.X[train], w.y[train], **sources)
            views[name] = view["scaler"], np.vstack([known, view.transform(w.X[test])])
        for name, changes in variants.items():
            classes_known, shares = fit_variant(views, w.y[train], sources, **changes)
            scores[name][np.ix_(test, np.isin(classes, classes_known))] = shares

    def accuracy(shares):
        pooled = pd.DataFrame(shares, columns=classes).groupby(w.recording).mean()
        return balanced_accuracy_score(data.y[pooled.index], pooled.idxmax(axis=1))

    return {"Ablation": pd.Series({k: accuracy(v) for k, v in scores.items()})}


def fit_variant(views, y, sources, *, dropped=None, power=None, head=None):
    """Fit a head on the first rows of the views, and give the rest's probabilities."""
    X = np.hstack(
        [
            rows if power is None else rows * step.skill_ ** ((power - step.power) / 2)
            for name, (step, rows) in views.items()
            if name != dropped
        ]
    )
    head = clone(head or sdp.GroupKernelClassifier()).fit(X[: len(y)], y, **sources)
    return head.classes_, head.predict_proba(X[len(y) :])


def choose_on_the_other_sets(scores):
    """Score on each set the variant that is best on all the others."""
    winners = {name: scores.drop(columns=name).mean(axis=1).idxmax() for name in scores}
    for name, winner in winners.items():
        print(f"Without {name}, the choice is: {winner}")
    return {name: scores.loc[winner, name] for name, winner in winners.items()}


def compensate(manifest, args):
    if (data := read_with_settings(manifest, args)) is None:
        return {}
    result = classify({"default": sdp.make_classifier()}, data, baselines=True)
    return {"Labels and settings": result.summary.balanced_accuracy}


def estimate_wear(manifest, args):
    data = read_with_settings(manifest, args) or sdp.read_manifest(manifest)
    if np.isnan(data.wear).any():
        return {}
    # The thresholds behind the labels: each class but the first starts at one.
    least = pd.Series(data.wear).groupby(data.y).min().sort_values()
    default = sdp.make_regressor(least.to_numpy()[1:], least.index.tolist())
    images = sdp.make_classifier().estimator["views"].named_transformers["images"][:2]
    views = default.estimator["views"].transformer_list
    changes = {
        "without settings": {"compensator": "passthrough"},
        "without logarithms": {"views__statistics__log": False},
        "with images": {"views__transformer_list": [*views, ("images", images)]},
        **{f"alpha={alpha}": {"head__alpha": alpha} for alpha in (0.03, 0.3)},
    }
    jobs = np.array([str(recording.settings) for recording in data.recordings])
    tables = {
        "default": judge_unseen(default, data, data.groups),
        "its settings unseen too": judge_unseen(default, data, jobs),
    }
    for name, params in changes.items():
        model = clone(default)
        model.estimator.set_params(**params)
        tables[name] = judge_unseen(model, data, data.groups)
    scores = {
        "balanced accuracy": lambda t: balanced_accuracy_score(t.true, t.verdict),
        "mean absolute error": lambda t: np.abs(t.wear - data.wear).mean(),
        "coverage of the 90% interval": lambda t: np.mean(
            (t.low <= data.wear) & (data.wear <= t.high)
        ),
        "calibration error": calibration_error,
    }
    return {
        f"Wear: {title}": pd.Series({name: score(t) for name, t in tables.items()})
        for title, score in scores.items()
    }


def judge_unseen(model, data, kinds):
    """Judge each group after training on no recording of its kinds."""
    recordings, tables = pd.Series(data.recordings), []
    for group in np.unique(data.groups):
        test = data.groups == group
        train = ~np.isin(kinds, kinds[test])
        if not train.any():  # A set without settings has only one job.
            train = ~test
        fitted = clone(model).fit(list(recordings[train]), data.wear[train])
        table = fitted.judge(list(recordings[test]), withhold=False)
        tables.append(table.set_axis(np.flatnonzero(test)))
    return pd.concat(tables).sort_index().assign(true=data.y)


PARTS = {
    "rivals": compare_rivals,
    "ablation": ablate,
    "settings": compensate,
    "wear": estimate_wear,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--sets", nargs="+", default=["*"], help="subfolders, or patterns"
    )
    parser.add_argument(
        "--settings", nargs="+", default=SETTINGS, help="columns to take for settings"
    )
    parser.add_argument(
        "--rivals",
        nargs="+",
        default=["MiniRocket", "trees"],
        help="MiniRocket, Hydra, trees, SDP, GASF or STFT",
    )
    args = parser.parse_args()
    manifests = sorted(
        path for name in args.sets for path in args.folder.glob(f"{name}/manifest.csv")
    )
    if not manifests:
        parser.error(f"no subfolder of {args.folder} has a manifest.csv")
    for part in args.parts:
        tables = {}
        for manifest in manifests:
            for title, column in PARTS[part](manifest, args).items():
                tables.setdefault(title, {})[manifest.parent.name] = column
        for title, columns in tables.items():
            table = pd.concat(columns, axis=1)
            if len(table.select_dtypes("number").columns) > 1:
                if part == "ablation":
                    table.loc["chosen on the others"] = choose_on_the_other_sets(table)
                table["mean"] = table.mean(axis=1, skipna=False)
            text = table.to_string(float_format="{:.4g}".format)
            print(f"\n{title}\n{text}", flush=True)
