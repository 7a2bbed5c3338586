"""Your own data
=============

The SDP paper's method on a folder with a manifest.csv, judged on unseen groups.
"""

import argparse

import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from sdpimage import (
    CNNClassifier,
    SDPSearch,
    SDPTransformer,
    make_windows,
    read_manifest,
)

parser = argparse.ArgumentParser(description=__doc__.splitlines()[-1])
parser.add_argument("folder")
parser.add_argument("--window", type=int, default=512)
parser.add_argument("--max-windows", type=int, default=16)
parser.add_argument("--image-size", type=int, default=224)
parser.add_argument("--n-jobs", type=int, help="folds to run at once")
args = parser.parse_args()

data = read_manifest(args.folder)
w = make_windows(
    data.recordings,
    data.y,
    data.groups,
    window=args.window,
    max_windows=args.max_windows,
)
encoder = SDPTransformer(scale="dataset", image_size=args.image_size, dtype="uint8")
method = Pipeline(
    [
        ("encoder", SDPSearch(encoder, verbose=1)),
        ("cnn", CNNClassifier("resnet18", random_state=0)),
    ]
)
folds = GroupKFold(min(5, len(set(w.groups))))
predicted = cross_val_predict(
    method, w.X, w.y, groups=w.groups, cv=folds, n_jobs=args.n_jobs
)

print("Accuracy on each group's windows while it was left out:")
by_group = pd.Series(predicted == w.y).groupby(w.groups).mean()
print(by_group.to_string(float_format="{:.2f}".format))
print(f"Balanced accuracy, pooled: {balanced_accuracy_score(w.y, predicted):.3f}")
print(f"Chance: {1 / len(set(w.y)):.3f}")
