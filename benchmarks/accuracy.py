"""Accuracy on unseen groups, one left out at a time, on a folder of data sets.

Each subfolder with a manifest.csv is a set. A recording gives up to 16 disjoint
windows of 512 samples, or 2,048 above 5 kHz, with all channels. Their scores are
averaged into a verdict, and the verdicts of all folds are pooled.
"""

import argparse
from pathlib import Path
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline, make_union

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


class CachedEmbedder(sdp.CNNEmbedder):
    """Spares the variants of one model from embedding the same images again."""

    cache: ClassVar = {}

    def transform(self, X):
        key = joblib.hash((X, self.stages))
        if key not in self.cache:
            self.cache[key] = super().transform(X)
        return self.cache[key]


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
    features = make_union(sdp.SignalFeatures(), sdp.LogSpectrum())
    trees = ExtraTreesClassifier(class_weight="balanced", n_jobs=-1)
    pipelines = {
        "MiniRocket": _rivals.minirocket(),
        "trees, with a spectrum": make_pipeline(features, trees),
    }
    if args.slow_rivals:
        pipelines["MultiRocket-Hydra"] = _rivals.multirocket_hydra()
        for encoder in (sdp.SDPTransformer, sdp.GASFTransformer, sdp.STFTTransformer):
            pipelines[f"{encoder.__name__.removesuffix('Transformer')}, ResNet18"] = (
                make_pipeline(
                    encoder(image_size=48, scale="dataset"),
                    sdp.CNNClassifier(class_weight="balanced"),
                )
            )
    methods = {"default": sdp.make_classifier()}
    methods |= {k: sdp.RecordingClassifier(v, **WINDOWS) for k, v in pipelines.items()}
    # Compiling and loading weights are not timed, for anyone.
    few = np.unique(data.y, return_index=True)[1]
    for method in methods.values():
        recordings = [data.recordings[index] for index in few]
        clone(method).fit(recordings, data.y[few]).judge(recordings)

    result = classify(methods, data, baselines=True)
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


def in_every_view(name, value):
    return {f"views__{view}__{name}": value for view in VIEWS}


def classifier_variants(changes):
    """Return the default classifier with each set of changes to its estimator."""
    CachedEmbedder.cache.clear()
    variants = {name: sdp.make_classifier() for name in changes}
    for name, model in variants.items():
        images = model.estimator["views"].named_transformers["images"]
        images.set_params(cnn=CachedEmbedder(**images["cnn"].get_params()))
        model.estimator.set_params(**changes[name])
    return variants


def ablate(manifest, args):
    changes = {
        "default": {},
        **{f"without {view}": {f"views__{view}": "drop"} for view in VIEWS},
        "images from two stages": {"views__images__cnn__stages": (1, 2)},
        **{f"power={p}": in_every_view("scaler__power", p) for p in (0, 2, 8)},
        **{f"alpha={alpha}": {"head__alpha": alpha} for alpha in (0.001, 0.01)},
        **{f"gamma={gamma}": {"head__gamma": gamma} for gamma in (0.5, 2)},
        "linear head": {"head": sdp.GroupRidgeClassifier()},
    }
    result = classify(classifier_variants(changes), sdp.read_manifest(manifest))
    return {"Ablation": result.summary.balanced_accuracy.reindex(changes)}


def choose_on_the_other_sets(scores):
    """Score on each set the variant that is best on all the others."""
    winners = {name: scores.drop(columns=name).mean(axis=1).idxmax() for name in scores}
    for name, winner in winners.items():
        print(f"Without {name}, the choice is: {winner}")
    return {name: scores.loc[winner, name] for name, winner in winners.items()}


def compensate(manifest, args):
    if (data := read_with_settings(manifest, args)) is None:
        return {}
    changes = {"default": {}, "ignored": in_every_view("compensator", "passthrough")}
    result = classify(classifier_variants(changes), data, baselines=True)
    return {"Labels and settings": result.summary.balanced_accuracy}


def estimate_wear(manifest, args):
    data = read_with_settings(manifest, args) or sdp.read_manifest(manifest)
    if np.isnan(data.wear).any():
        return {}
    # The thresholds behind the labels: the least wear of each later class.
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
    parser.add_argument("--sets", default="*", help="a pattern for the subfolders")
    parser.add_argument(
        "--settings", nargs="+", default=SETTINGS, help="columns to take for settings"
    )
    parser.add_argument(
        "--slow-rivals", action="store_true", help="add Hydra and the plain encoders"
    )
    args = parser.parse_args()
    manifests = sorted(args.folder.glob(f"{args.sets}/manifest.csv"))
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
