"""Balanced accuracy a recording, with one group left out, on a folder of data sets.

Each subfolder with a manifest.csv is a set. A recording gives up to 16 disjoint
windows of 512 samples, or 2,048 above 5 kHz, with all channels. Their scores are
averaged into a verdict, and the verdicts of all folds are pooled.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

from sdpimage import (
    CNNClassifier,
    GASFTransformer,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    SignalFeatures,
    STFTTransformer,
    WearTracker,
    evaluate,
    make_classifier,
    read_manifest,
)


def windows_of(data):
    is_fast = (data.recordings[0].sample_rate or 0) > 5000
    return {"window": 2048 if is_fast else 512, "max_windows": 16}


def judge(methods, data, y, **options):
    cv = LeaveOneGroupOut()
    return evaluate(
        methods, data.recordings, y, data.groups, cv=cv, verbose=1, **options
    )


def seconds(result):
    return result.summary.fit_time + result.summary.predict_time


def calibration_error(result, name, n_bins=5):
    """Return the mean gap between confidence and accuracy, classes weighing alike."""
    table = result.predictions.query("method == @name")
    weight = 1 / table.groupby("true").true.transform("size")
    confidence = table.filter(like="proba_").max(axis=1)
    gap = weight * (confidence - (table.true == table.predicted))
    return gap.groupby(pd.qcut(confidence, n_bins)).sum().abs().sum() / weight.sum()


def compare_rivals(data, args):
    import _rivals

    windows = windows_of(data)
    pipelines = {"MiniRocket": _rivals.minirocket()}
    if not args.quick:
        pipelines["MultiRocket-Hydra"] = _rivals.multirocket_hydra()
        for encoder in (SDPTransformer, GASFTransformer, STFTTransformer):
            pipelines[f"{encoder.__name__.removesuffix('Transformer')}, ResNet18"] = (
                make_pipeline(
                    encoder(image_size=args.image_size, scale="dataset"),
                    CNNClassifier(class_weight="balanced"),
                )
            )
    methods = {"default": make_classifier(**windows)}
    methods |= {k: RecordingClassifier(v, **windows) for k, v in pipelines.items()}
    # Compiling and loading weights are not timed, for anyone.
    few = np.unique(data.y, return_index=True)[1]
    for method in methods.values():
        recordings = [data.recordings[index] for index in few]
        clone(method).fit(recordings, data.y[few]).predict(recordings)

    result = judge(methods, data, data.y)
    gaps = result.differences.loc["default"]
    text = (
        "{0.difference:+.2f} ({0.interval_low:+.2f} to {0.interval_high:+.2f})".format
    )
    return {
        "Balanced accuracy": result.summary.balanced_accuracy,
        "Seconds": seconds(result),
        "The default minus each rival": gaps.apply(text, axis=1).str.replace(
            r" \(.*nan\)", "", regex=True
        ),
        "Calibration error": pd.Series(
            {"default": calibration_error(result, "default")}
        ),
    }


def ablate(data, args):
    default = make_classifier(**windows_of(data))
    views, images = "estimator__views__", "estimator__views__images__"
    encoder = default.get_params()[images + "encoder"]
    shared = {"image_size": encoder.image_size, "scale": "dataset"}
    changes = {
        "default": {},
        "without images": {views + "images": "drop"},
        "without statistics": {views + "statistics": "drop"},
        "without the envelope": {views + "envelope": "drop"},
        "images alone": {views + "statistics": "drop", views + "envelope": "drop"},
        "statistics without logarithms": {views + "statistics__features__log": False},
        "scale='window'": {images + "encoder__scale": "window"},
        "render='dots'": {images + "encoder__render": "dots"},
        "STFT for SDP": {
            images + "encoder": STFTTransformer(frame_length=64, hop=16, **shared)
        },
        "GASF for SDP": {images + "encoder": GASFTransformer(**shared)},
        "random weights": {images + "cnn__weights": None},
        "ordinary ridge": {"estimator__head__between_groups": 1},
    }
    grid = {"lag": [1, 2, 4, 8], "gain": [10, 20, 30, 40, 50]}
    for criterion in ("correlation", "contrast"):
        search = SDPSearch(encoder, grid, criterion=criterion, n_jobs=-1)
        changes[f"search by {criterion}"] = {images + "encoder": search}
    methods = {name: clone(default).set_params(**p) for name, p in changes.items()}
    result = judge(methods, data, data.y, baselines=False)
    return {"Ablation": result.summary.balanced_accuracy}


def compare_trackers(data, args):
    import _rivals

    if np.isnan(data.wear).any():
        return {}
    # The thresholds behind the labels: the least wear of each later class.
    thresholds = np.sort(pd.Series(data.wear).groupby(data.y).min())[1:]
    changes = {
        "tracker": {},
        "without the cut number": {"cut_number": False},
        "without images": {"features": None},
        "classical features for images": {"features": SignalFeatures(log=True)},
        "MiniRocket for images": {"features": _rivals.minirocket_features()},
    }
    options = windows_of(data)
    methods = {k: WearTracker(thresholds, **options, **p) for k, p in changes.items()}
    result = judge(methods, data, data.wear)
    tools = result.by_group.loc["tracker"]
    worn, alarmed = tools.worn_cut.notna(), tools.alarm_cut.notna()
    alarms = {
        "worn tools": worn.sum(),
        "with an alarm": (worn & alarmed).sum(),
        "false alarms": (~worn & alarmed).sum(),
        "earliest, in cuts": tools.alarm_delay.min(),
        "median": tools.alarm_delay.median(),
        "latest": tools.alarm_delay.max(),
    }
    return {
        "Tracking: balanced accuracy": result.summary.balanced_accuracy,
        "Tracking: mean absolute error": result.summary.mean_absolute_error,
        "Tracking: coverage of the 90% interval": result.summary.coverage,
        "Tracking: alarms": pd.Series(alarms),
    }


PARTS = {"rivals": compare_rivals, "ablation": ablate, "tracker": compare_trackers}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--quick", action="store_true", help="MiniRocket as the only rival"
    )
    parser.add_argument(
        "--image-size", type=int, default=48, help="of the plain encoders"
    )
    args = parser.parse_args()
    manifests = sorted(args.folder.glob("*/manifest.csv"))
    if not manifests:
        parser.error(f"no subfolder of {args.folder} has a manifest.csv")
    for part in args.parts:
        tables = {}
        for manifest in manifests:
            for title, column in PARTS[part](read_manifest(manifest), args).items():
                tables.setdefault(title, {})[manifest.parent.name] = column
        for title, columns in tables.items():
            table = pd.concat(columns, axis=1)
            if len(table.select_dtypes("number").columns) > 1:
                table["mean"] = table.mean(axis=1, skipna=False)
            print(
                f"\n{title}\n{table.to_string(float_format='{:.4g}'.format)}",
                flush=True,
            )
