"""The GASF paper's study
======================

Six backbones, four sweeps and five baselines.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from _study import Output, load, make_parser
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from tqdm.auto import tqdm

from sdpimage import (
    CNNEmbedder,
    ComparisonDisplay,
    ConfusionDisplay,
    GalleryDisplay,
    LossCurveDisplay,
    RecordingClassifier,
    SignalFeatures,
    evaluate,
    hold_out_groups,
    make_classifier,
    make_windows,
)

SWEEPS = {
    "batch_size": (4, 8, 16),
    "optimizer": ("sgdm", "adam", "rmsprop"),
    "lr": (1e-2, 1e-3, 1e-4),
    "head_kernel_size": (1, 3, 5),
}
CLASSICAL = {
    "decision tree": DecisionTreeClassifier(),
    "naive Bayes": GaussianNB(),
    "k-NN": KNeighborsClassifier(),
    "SVM": SVC(),
    "random forest": RandomForestClassifier(),
}


@dataclass(frozen=True)
class Setting:
    image_size: int
    max_epochs: int
    #: About this many planes are drawn from the whole data set. None takes all.
    n_planes: int | None
    backbones: tuple = (
        "squeezenet",
        "shufflenet",
        "resnet18",
        "mobilenet_v2",
        "densenet201",
        "efficientnet_b0",
    )


PAPER = Setting(image_size=224, max_epochs=50, n_planes=None)
REDUCED = Setting(image_size=64, max_epochs=6, n_planes=400)


def has_weights(backbone, out):
    try:
        CNNEmbedder(backbone).fit(np.zeros((1, 1, 32, 32)))
    except OSError as error:
        out.text(f"{backbone}: not run", error)
        return False
    return True


def tune(cnn, images, w):
    """Sweep one parameter after another, each keeping the best so far.

    Return the best parameters, the net fitted with them and every score. The seed
    holds out the same groups of the training part each time.
    """
    best = {name: cnn.get_params()[name] for name in SWEEPS}
    tried, scores = {}, {}
    for name, values in SWEEPS.items():
        outcomes = []
        for value in values:
            params = best | {name: value}
            key = tuple(params.values())
            if key not in tried:
                tried[key] = validate(clone(cnn).set_params(**params), images, w)
            outcomes.append(tried[key])
            scores[name, value] = tried[key][0]
        winner = np.nanargmax([score for score, _ in outcomes])
        best[name], fitted = values[winner], outcomes[winner][1]
    return best, fitted, scores


def validate(cnn, images, w):
    try:
        cnn.set_params(validation_fraction=0.25).fit(images, w.y, w.groups)
    except ValueError as error:
        if "diverged" not in str(error):
            raise
        return np.nan, None
    held_out = cnn.validation_mask_
    return balanced_accuracy_score(w.y[held_out], cnn.predict(images[held_out])), cnn


def run(data, window, setting, out):
    n_channels = sum(recording.n_channels for recording in data.recordings)
    max_windows = setting.n_planes and max(1, setting.n_planes // n_channels)
    windows = {"window": window, "max_windows": max_windows}
    recipe = make_classifier(
        "gasf-efficientnet",
        random_state=0,
        estimator__encoder__image_size=setting.image_size,
        estimator__cnn__max_epochs=setting.max_epochs,
        **windows,
    )
    # Whole groups go to one side, so no run is split and no tool is on both.
    train, test = hold_out_groups(data.y, data.groups, fraction=0.3, random_state=0)
    recordings = [data.recordings[index] for index in train]
    w = make_windows(recordings, data.y[train], data.groups[train], **windows)
    images = clone(recipe.estimator["encoder"]).fit_transform(w.X)
    gallery = GalleryDisplay.from_images(
        images, w.y, w.groups, labels=data.labels, cmap="viridis"
    )
    out.figure("gallery", gallery.figure_)

    networks, sweeps, chosen = {}, {}, {}
    available = [name for name in setting.backbones if has_weights(name, out)]
    for name in tqdm(available, "sweeps"):
        networks[name] = clone(recipe).set_params(estimator__cnn__backbone=name)
        cnn = networks[name].estimator["cnn"]
        chosen[name], fitted, sweeps[name] = tune(cnn, images, w)
        cnn.set_params(**chosen[name])
        out.figure(f"loss_{name}", LossCurveDisplay.from_estimator(fitted).figure_)
    title = "Balanced accuracy on validation groups; NaN where training diverged"
    out.table(title, pd.DataFrame(sweeps))
    out.text("Chosen", pd.DataFrame(chosen).to_string())

    classical = {
        name: RecordingClassifier(
            make_pipeline(SignalFeatures(), StandardScaler(), model), **windows
        )
        for name, model in CLASSICAL.items()
    }
    result = evaluate(
        networks | classical,
        data.recordings,
        data.y,
        data.groups,
        cv=[(train, test)],
        labels=data.labels,
        verbose=1,
    )
    out.table(f"Tables 4 and 5, on {len(test)} test recordings", result.table())
    out.figure("comparison", ComparisonDisplay.from_evaluation(result).figure_)
    for name in networks:
        display = ConfusionDisplay.from_evaluation(result, name)
        out.figure(f"confusion_{name}", display.figure_)


if __name__ == "__main__":
    parser = make_parser(__doc__, "gasf_paper")
    parser.add_argument("--window", type=int, default=8192)
    args = parser.parse_args()
    data = load(args.folder, duration=(5 if args.paper else 1) * args.window / 12_000)
    run(
        data, args.window, PAPER if args.paper else REDUCED, Output(args.out, data.name)
    )
