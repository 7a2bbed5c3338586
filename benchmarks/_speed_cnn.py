"""The networks beside plain skorch, and the default recipe beside the SDP paper's."""

import sys
from functools import partial

import numpy as np
import torch
from _plain_skorch import N_CLASSES, copy_head, plain_net, to_colour
from _speed_sdp import matplotlib_images
from _timing import Row, describe, seconds

from sdpimage import (
    CNNClassifier,
    evaluate,
    make_classifier,
    make_milling,
    make_windows,
    sdp_images,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# A GPU needs more work to be timed on, and rounds to fewer digits.
SCALE, TOLERANCE = (8, 5e-2) if DEVICE == "cuda" else (1, 1e-3)
EPOCHS, BATCH_SIZE, N_FOLDS = 20, 16, 5
FIT_TARGETS = {"head": 15, "top": 2, "all": 1.2}


def simulated_images(count, n_planes, size, dtype="float32"):
    data = make_milling(n_tools=12, random_state=0)
    w = make_windows(data.recordings, data.y, step=128)
    rows = np.random.default_rng(0).integers(len(w.X), size=count)
    windows = w.X[rows][:, np.arange(n_planes) % w.X.shape[1]]
    labels = np.unique(w.y, return_inverse=True)[1][rows] % N_CLASSES
    return sdp_images(windows, image_size=size, scale="dataset", dtype=dtype), labels


def on_cpu(target):
    return target if DEVICE == "cpu" else None


def time_predict(backbone, count, n_planes, size, dtype, target):
    X, y = simulated_images(max(count, 64), n_planes, size, dtype)
    model = CNNClassifier(backbone, random_state=0).fit(X[:64], y[:64])
    X, net = X[:count], plain_net(backbone, n_planes, device=DEVICE).initialize()
    copy_head(model, net)
    theirs = partial(net.predict_proba, to_colour(X))
    moved = np.abs(model.predict_proba(X) - theirs()).max()
    print(f"{backbone}: probabilities differ by {moved:.1e}", file=sys.stderr)
    if moved > TOLERANCE:
        sys.exit("The probabilities differ, so the times cannot be compared.")
    repeats = 2 if count > 1 else 20
    ours = seconds(partial(model.predict_proba, X), repeats)
    work = f"predict, {backbone}, {describe(X)}"
    yield Row(work, ours, "skorch", seconds(theirs, repeats), on_cpu(target))
    if target:
        times = {}
        for batch_size in (4, 16) if DEVICE == "cpu" else (64, 256):
            net.batch_size = batch_size
            times[batch_size] = seconds(theirs, repeats)
        best = min(times, key=times.get)
        yield Row(work, ours, f"skorch, batch_size={best}", times[best])


def time_fit(backbone, train, count, n_planes, size, dtype, has_target):
    X, y = simulated_images(count, n_planes, size, dtype)
    colour, options = to_colour(X), {"batch_size": BATCH_SIZE, "device": DEVICE}
    model = CNNClassifier(backbone, train=train, random_state=0, **options)
    model.set_params(max_epochs=1).fit(X[:32], y[:32])
    ours = seconds(partial(model.set_params(max_epochs=EPOCHS).fit, X, y), 1)
    plain_net(backbone, n_planes, train, max_epochs=1, **options).fit(
        colour[:32], y[:32]
    )
    net = plain_net(backbone, n_planes, train, max_epochs=EPOCHS, **options)
    theirs = seconds(partial(net.fit, colour, y), 1)
    for history in (model.history_, net.history):
        if not history[-1, "train_loss"] < history[0, "train_loss"]:
            sys.exit("A net does not learn, so the times cannot be compared.")
    work = f"fit {train}, {backbone}, {describe(X)}"
    target = FIT_TARGETS[train] if has_target else None
    return Row(work, ours, "skorch", theirs, on_cpu(target))


def time_evaluation():
    """Both get the same windows and folds. The rival is spared the paper's search."""
    data = make_milling(n_tools=14, random_state=0)
    model = make_classifier(max_windows=8)
    w = make_windows(data.recordings, data.y, max_windows=8)
    options = {"cv": N_FOLDS, "baselines": False}
    run = partial(evaluate, model, data.recordings, data.y, data.groups, **options)
    ours = seconds(run, 2)

    part = w.X[:: len(w.X) // 32][:32]
    draw = partial(matplotlib_images, part.reshape(-1, part.shape[-1]))
    colour = to_colour(draw().reshape(*part.shape[:2], 224, 224))
    options = {"max_epochs": 2, "batch_size": BATCH_SIZE, "device": DEVICE}
    net = plain_net("resnet18", part.shape[1], **options)
    net.fit(colour, np.arange(len(part)) % N_CLASSES)
    # Each window is drawn once and tested once, and trains in the other folds.
    theirs = seconds(draw, 1) + seconds(partial(net.predict, colour), 1)
    theirs += net.history[-1, "dur"] * EPOCHS * (N_FOLDS - 1)
    work = f"evaluate the default, {N_FOLDS} folds, {describe(w.X)}"
    rival = "matplotlib and skorch, 32 windows scaled"
    return Row(work, ours, rival, theirs * len(w.X) / len(part), on_cpu(50))


def time_cnn():
    for backbone in ("resnet18", "efficientnet_b0"):
        yield from time_predict(backbone, 256 * SCALE, 1, 224, "float32", 2)
        yield from time_predict(backbone, 20 * SCALE, 6, 224, "uint8", 2)
        yield from time_predict(backbone, 500 * SCALE, 1, 100, "float32", None)
        yield from time_predict(backbone, 1, 1, 224, "float32", None)
    for train in FIT_TARGETS:
        yield time_fit("resnet18", train, 96 * SCALE, 1, 224, "float32", True)
        yield time_fit("efficientnet_b0", train, 48 * SCALE, 1, 224, "uint8", True)
        yield time_fit("resnet18", train, 96 * SCALE, 6, 56, "uint8", False)
    yield time_evaluation()
