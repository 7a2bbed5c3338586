"""The SDP paper's study
=====================

Its search, its Table 5 and its two sweeps.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from _study import Output, load, make_parser
from sklearn.model_selection import train_test_split
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from sdpimage import (
    ComparisonDisplay,
    ConfusionDisplay,
    CWTTransformer,
    GalleryDisplay,
    GASFTransformer,
    MTFTransformer,
    RecurrenceTransformer,
    SDPSearch,
    SDPTransformer,
    SearchDisplay,
    SensitivityDisplay,
    STFTTransformer,
    evaluate,
    hold_out_groups,
    make_classifier,
    make_windows,
)

# Not in the paper, but often compared with it.
MORE_ENCODERS = {
    "cwt": CWTTransformer,
    "recurrence": RecurrenceTransformer,
    "mtf": MTFTransformer,
}


@dataclass(frozen=True)
class Setting:
    windows_a_class: int
    image_size: int
    gaf_size: int
    train: str
    n_repeats: int
    backbones: tuple = ("resnet18", "vgg16")
    also: tuple = ()
    gains: range = range(5, 51, 5)
    lags: range = range(1, 10)
    windows: tuple = (128, 256, 512, 1024)


PAPER = Setting(600, image_size=224, gaf_size=128, train="all", n_repeats=5)
REDUCED = Setting(100, image_size=48, gaf_size=48, train="head", n_repeats=3)


def sample_windows(data, window, setting):
    """Return the same number of windows of each class, as far as there are any."""
    w = make_windows(data.recordings, data.y, data.groups, window=window)
    rng = np.random.default_rng(0)
    by_class = [rng.permutation(np.flatnonzero(w.y == label)) for label in data.labels]
    rows = np.concatenate([rows[: setting.windows_a_class] for rows in by_class])
    return Bunch(X=w.X[rows], y=w.y[rows], groups=w.groups[rows])


def make_method(encoder, setting, *, window=512, **cnn):
    params = {f"estimator__cnn__{name}": value for name, value in cnn.items()}
    return make_classifier(
        "sdp-resnet18",
        window=window,
        estimator__encoder=encoder,
        estimator__cnn__train=setting.train,
        **params,
    )


def make_methods(setting, **cnn):
    size = setting.image_size
    encoders = {
        "SDP": SDPSearch(SDPTransformer(image_size=size), n_jobs=-1),
        "GAF": GASFTransformer(image_size=setting.gaf_size),
        "STFT": STFTTransformer(image_size=size),
        **{name.upper(): MORE_ENCODERS[name](image_size=size) for name in setting.also},
    }
    return {
        f"{name}-{backbone}": make_method(encoder, setting, backbone=backbone, **cnn)
        for backbone, (name, encoder) in product(setting.backbones, encoders.items())
    }


def show_search(w, labels, setting, out):
    search = SDPSearch(SDPTransformer(image_size=setting.image_size), n_jobs=-1)
    search.fit(w.X, w.y)
    out.text("The search", f"{search.best_params_}, r = {-search.best_score_:.4f}")
    out.figure("search", SearchDisplay.from_estimator(search).figure_)
    images = SDPTransformer(**search.best_params_, dtype="uint8").fit_transform(w.X)
    gallery = GalleryDisplay.from_images(images, w.y, w.groups, labels=labels)
    out.figure("gallery", gallery.figure_)


def compare_methods(w, labels, setting, out):
    options = {"labels": labels, "n_repeats": setting.n_repeats, "verbose": 1}
    # The paper deals out windows 3:1:1, so here each window is its own group. One
    # of the four parts that train is held back for early stopping.
    each = np.arange(len(w.y))
    split = train_test_split(each, test_size=0.2, stratify=w.y, random_state=0)
    methods = make_methods(setting, validation_fraction=0.25, early_stopping=True)
    shuffled = evaluate(methods, w.X, w.y, each, cv=[split], **options)
    title = "Table 5, windows split 3:1:1. LEAKAGE: every tool is on both sides"
    out.table(title, shuffled.table().drop(columns="95% interval"))

    by_tool = evaluate(make_methods(setting), w.X, w.y, w.groups, **options)
    out.table("Table 5, split by tool", by_tool.table())
    out.table("SDP-resnet18 minus each rival", by_tool.differences.loc["SDP-resnet18"])
    out.figure("comparison", ComparisonDisplay.from_evaluation(by_tool).figure_)
    out.figure("confusion", ConfusionDisplay.from_evaluation(by_tool).figure_)


def sweep(data, setting, out):
    """Train on three fifths of the tools and score on one; the last is never read."""
    kept = hold_out_groups(data.y, data.groups, fraction=0.2, random_state=0)[0]
    y, groups = data.y[kept], data.groups[kept]
    train, valid = hold_out_groups(y, groups, fraction=0.25, random_state=0)
    pairs = {(gain, 1) for gain in setting.gains} | {(30, lag) for lag in setting.lags}
    rows = []
    for window in tqdm(setting.windows, "sweeps"):
        w = sample_windows(data, window, setting)
        split = [
            np.flatnonzero(np.isin(w.groups, groups[side])) for side in (train, valid)
        ]
        for gain, lag in sorted(pairs):
            encoder = SDPTransformer(gain=gain, lag=lag, image_size=setting.image_size)
            method = make_method(encoder, setting, window=window)
            result = evaluate(method, w.X, w.y, w.groups, cv=[split], baselines=False)
            rows.append((window, gain, lag, result.summary.balanced_accuracy.iloc[0]))

    scores = pd.DataFrame(rows, columns=["window", "gain", "lag", "score"])
    name = "Balanced accuracy on validation tools"
    for x, part in (
        ("gain", scores[scores.lag == 1]),
        ("lag", scores[scores.gain == 30]),
    ):
        display = SensitivityDisplay.from_results(
            part, x, lines="window", score="score", score_name=name
        )
        out.table(name, display.scores)
        out.figure(f"sensitivity_to_{x}", display.figure_)


def run(data, setting, out):
    w = sample_windows(data, 512, setting)
    show_search(w, data.labels, setting, out)
    compare_methods(w, data.labels, setting, out)
    sweep(data, setting, out)


if __name__ == "__main__":
    parser = make_parser(__doc__, "sdp_paper")
    parser.add_argument(
        "--also", nargs="+", default=(), choices=MORE_ENCODERS, help="more encoders"
    )
    args = parser.parse_args()
    data = load(args.folder, duration=4 if args.paper else 1)
    setting = replace(PAPER if args.paper else REDUCED, also=args.also)
    run(data, setting, Output(args.out, data.name))
