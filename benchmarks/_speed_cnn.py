"""The networks beside ONNX Runtime and skorch, and the default beside the paper's."""

import sys
from functools import partial

import numpy as np
import torch
from _onnx_runtime import onnx_function
from _plain_skorch import N_CLASSES, TwoStages, copy_head, plain_net, to_colour
from _speed_sdp import matplotlib_images
from _timing import Row, describe, seconds, seconds_in_turns
from scipy.special import softmax
from skorch import NeuralNet

from sdpimage import (
    CNNClassifier,
    CNNEmbedder,
    evaluate,
    make_classifier,
    make_milling,
    make_windows,
    sdp_images,
)

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# A GPU needs more work to be timed on, and rounds to fewer digits.
SCALE, TOLERANCE = (16, 5e-2) if DEVICE == "cuda" else (1, 1e-3)
EPOCHS, BATCH_SIZE, N_FOLDS = 20, 16, 5
BATCH_SIZES = (64, 256) if DEVICE == "cuda" else (1, 4, 16)


def simulated_images(count, n_planes, size):
    data = make_milling(n_tools=12, random_state=0)
    w = make_windows(data.recordings, data.y, step=128)
    rows = np.random.default_rng(0).integers(len(w.X), size=count)
    windows = w.X[rows][:, np.arange(n_planes) % w.X.shape[1]]
    labels = np.unique(w.y, return_inverse=True)[1][rows] % N_CLASSES
    return sdp_images(windows, image_size=size, scale="dataset"), labels


def on_cpu(target):
    return target if DEVICE == "cpu" else None


def rival_function(net, colour):
    """Return the faster rival's name, and its function of a batch size."""
    if DEVICE == "cpu":
        return "ONNX Runtime", partial(onnx_function(net.module_, colour[:1]), colour)

    def run(batch_size):
        net.batch_size = batch_size
        return net.forward(colour).numpy()

    return "skorch", run


def beside_best_batch(calls, run, sizes, rounds):
    """Return the calls' times, and the best batch size of `run` with its time."""
    rivals = [partial(run, size) for size in sizes]
    times = seconds_in_turns([*calls, *rivals], rounds)
    theirs, batch_size = min(zip(times[len(calls) :], sizes, strict=True))
    return times[: len(calls)], batch_size, theirs


def check_equal(ours, theirs):
    if np.abs(ours - theirs).max() > TOLERANCE:
        sys.exit("The results differ, so the times cannot be compared.")


def time_predict(backbone, count, n_planes=1, size=224, target=None):
    X, y = simulated_images(max(count, 12), n_planes, size)
    model = CNNClassifier(backbone, precision="float32", random_state=0)
    model.fit(X[:12], y[:12])
    X, net = X[:count], plain_net(backbone, n_planes, device=DEVICE).initialize()
    copy_head(model, net)
    name, run = rival_function(net, to_colour(X))
    check_equal(model.predict_proba(X), softmax(run(count), axis=1))
    calls = {"predict": partial(model.set_params(precision="auto").predict_proba, X)}
    if target:
        calls["embed"] = partial(CNNEmbedder(backbone).fit(X).transform, X)
    sizes = sorted({min(size, count) for size in BATCH_SIZES})
    rounds = 4 if count > 1 else 20
    times, batch_size, theirs = beside_best_batch(calls.values(), run, sizes, rounds)
    for work, ours in zip(calls, times, strict=True):
        yield Row(
            f"{work}, {backbone}, {describe(X)}",
            ours,
            f"{name}, batches of {batch_size}",
            theirs,
            on_cpu(target),
        )


def time_small_planes(count):
    X, _ = simulated_images(count, 3, 32)
    embedder = CNNEmbedder(stages=(1, 2)).fit(X)
    net = NeuralNet(TwoStages(), torch.nn.MSELoss, device=DEVICE).initialize()
    name, run = rival_function(net, to_colour(X))
    check_equal(embedder.transform(X), run(count))
    sizes = sorted({min(size, count) for size in (4, 16, 256)})
    call = partial(embedder.transform, X)
    (ours,), batch_size, theirs = beside_best_batch([call], run, sizes, 4)
    work = f"embed, two stages of resnet18, {describe(X)}"
    return Row(work, ours, f"{name}, batches of {batch_size}", theirs)


def time_fit(backbone, train, count, n_planes=1, size=224, target=None):
    X, y = simulated_images(count, n_planes, size)
    colour = to_colour(X)
    net = plain_net(backbone, n_planes, train, max_epochs=1, device=DEVICE)
    net.fit(colour[:BATCH_SIZE], y[:BATCH_SIZE])

    def one_epoch(batch_size):
        net.batch_size = batch_size
        net.partial_fit(colour, y)

    # On a GPU a larger batch is always faster, and is another recipe.
    sizes = (8, 16, 32) if DEVICE == "cpu" else (BATCH_SIZE,)
    _, batch_size, _ = beside_best_batch([], one_epoch, sizes, 1)
    options = {"max_epochs": EPOCHS, "batch_size": batch_size, "device": DEVICE}
    net = plain_net(backbone, n_planes, train, **options)
    theirs = seconds(partial(net.fit, colour, y), 1)

    both = (backbone, train) == ("resnet18", "all")
    for precision in ("auto", "float32") if both else ("auto",):
        model = CNNClassifier(
            backbone, train=train, precision=precision, random_state=0
        )
        model.set_params(max_epochs=1).fit(X[:BATCH_SIZE], y[:BATCH_SIZE])
        ours = seconds(partial(model.set_params(max_epochs=EPOCHS).fit, X, y), 1)
        for history in (model.history_, net.history):
            if not history[-1, "train_loss"] < history[0, "train_loss"]:
                sys.exit("A net does not learn, so the times cannot be compared.")
        is_auto = precision == "auto"
        yield Row(
            f"fit {train}{'' if is_auto else ' in float32'}, {backbone}, {describe(X)}",
            ours,
            f"skorch, batches of {batch_size}",
            theirs,
            on_cpu(target) if is_auto else None,
        )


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
    yield from time_predict("resnet18", 48 * SCALE, target=2)
    yield from time_predict("vgg16", 8 * SCALE, target=2)
    yield from time_predict("efficientnet_b0", 48 * SCALE, target=1.2)
    yield from time_predict("mobilenet_v2", 48 * SCALE, target=1.2)
    yield from time_predict("resnet18", 1)
    yield from time_predict("resnet18", 70, 3, 90)
    yield from time_predict("vgg16", 20, 3, 64)
    yield from time_predict("efficientnet_b0", 40, 3, 128)
    yield time_small_planes(1000)
    yield time_small_planes(16)
    yield from time_fit("resnet18", "all", 32 * SCALE, target=2)
    yield from time_fit("resnet18", "all", 32 * SCALE, 6, 56, target=2)
    yield from time_fit("resnet18", "all", 32 * SCALE, 3, 100)
    yield from time_fit("resnet18", "top", 32 * SCALE, target=2)
    yield from time_fit("resnet18", "head", 32 * SCALE, target=15)
    yield from time_fit("efficientnet_b0", "top", 32 * SCALE, target=2)
    yield time_evaluation()
