"""Measure what 16-bit arithmetic does to verdicts and to training, on real windows.

Run ``python benchmarks/precision.py FOLDER...`` on folders with a manifest.csv. It uses
a GPU if there is one. A third of each set's groups is held out and judged.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from sdpimage import (
    CNNClassifier,
    SDPTransformer,
    hold_out_groups,
    make_windows,
    read_manifest,
)


def split_images(folder, size, n_planes):
    """Return images and labels to train on and to judge, of `n_planes` in all."""
    data = read_manifest(folder)
    w = make_windows(data.recordings, data.y, data.groups, max_windows=16)
    rng, count = np.random.default_rng(0), n_planes // w.X.shape[1]
    rows = rng.permutation(len(w.X))[:count]
    X, y = w.X[rows], w.y[rows]
    train, test = hold_out_groups(y, w.groups[rows], fraction=1 / 3, random_state=0)
    encoder = SDPTransformer(image_size=size, scale="dataset").fit(X[train])
    images = encoder.transform(X)
    return images[train], y[train], images[test], y[test]


def print_verdicts(backbone, splits, precision):
    """Train a head and judge in float32; then round only the judging, and then both."""
    parts = []
    for X, y, held_out, _ in splits:
        model = CNNClassifier(backbone, precision="float32", random_state=0).fit(X, y)
        exact = model.predict_proba(held_out)
        judged = model.set_params(precision=precision).predict_proba(held_out)
        both = model.fit(X, y).predict_proba(held_out)
        rounded = np.array([both, judged])
        changed = exact.argmax(axis=1) != rounded.argmax(axis=2)
        parts.append([changed, np.abs(exact - rounded).max(axis=2)])
    changed, moved = np.concatenate(parts, axis=2)
    cells = [f"{row.sum():.0f} of {len(row)} ({row.mean():.1%})" for row in changed]
    print(f"| {backbone} | {' | '.join(cells)} | {moved.max():.3f} |", flush=True)


def print_training(backbone, splits, precision, n_seeds, **options):
    """Train everything in both precisions; give the mean and spread over seeds."""
    cells = []
    for each in ("float32", precision):
        model = CNNClassifier(backbone, train="all", precision=each, **options)
        scores = np.empty((n_seeds, len(splits)))
        for seed, place in np.ndindex(scores.shape):
            X, y, held_out, truth = splits[place]
            verdicts = model.set_params(random_state=seed).fit(X, y).predict(held_out)
            scores[seed, place] = balanced_accuracy_score(truth, verdicts)
        cells.append(f"{scores.mean():.3f} ± {scores.mean(axis=1).std(ddof=1):.3f}")
    print(f"| {backbone} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--backbones", nargs="+", default=["resnet18", "vgg16"])
    parser.add_argument("--precision", default="bfloat16")
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--planes", type=int, default=1000, help="of each set")
    parser.add_argument("--seeds", type=int, default=0, help="train with so many")
    parser.add_argument("--epochs", type=int, default=20)
    args = parser.parse_args()
    splits = [split_images(folder, args.size, args.planes) for folder in args.folders]
    if args.seeds:
        print(f"| Backbone | float32 | {args.precision} |\n|---|--:|--:|")
    else:
        print("| Backbone | Trained and judged | Only judged | Largest move |")
        print("|---|--:|--:|--:|")
    for name in args.backbones:
        if args.seeds:
            print_training(
                name, splits, args.precision, args.seeds, max_epochs=args.epochs
            )
        else:
            print_verdicts(name, splits, args.precision)
