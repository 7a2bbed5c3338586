"""Compare the readings of the GASF paper's images, under its own network.

Run ``python benchmarks/gasf_recipe.py FOLDER`` on a folder with a manifest.
"""

import argparse

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

import sdpimage as sdp

READINGS = [("window", "full"), ("window", "dataset"), ("dataset", "dataset")]
HEADER = (
    "| `scale` | `contrast` | Spread of shades | Training recordings "
    "| Unseen recordings | Unseen groups |\n|---|---|--:|--:|--:|--:|"
)


def scores(pipeline, w, y, groups):
    """Return the balanced accuracy of training and of held-out recordings."""

    def verdicts(rows):
        sums = np.zeros((len(y), len(pipeline.classes_)))
        np.add.at(sums, w.recording[rows], pipeline.predict_proba(w.X[rows]))
        present = np.unique(w.recording[rows])
        return y[present], pipeline.classes_[sums[present].argmax(axis=1)]

    seen, unseen = [], []
    for train, test in GroupKFold(3).split(w.X, w.y, groups):
        pipeline.fit(w.X[train], w.y[train])
        seen.append(verdicts(train))
        unseen.append(verdicts(test))
    return [balanced_accuracy_score(*np.hstack(pairs)) for pairs in (seen, unseen)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    data = sdp.read_manifest(parser.parse_args().folder)
    w = sdp.make_windows(data.recordings, data.y, window=8192, max_windows=2)
    pipeline = sdp.make_classifier("gasf-efficientnet", random_state=0).estimator
    pipeline.set_params(cnn__max_epochs=10)
    print(HEADER)
    for scale, contrast in READINGS:
        pipeline.set_params(encoder__scale=scale, encoder__contrast=contrast)
        spread = pipeline["encoder"].fit_transform(w.X).std(axis=(2, 3)).mean()
        by_recording = scores(pipeline, w, data.y, w.recording)
        figures = spread, *by_recording, scores(pipeline, w, data.y, w.groups)[1]
        cells = " | ".join(f"{figure:.3f}" for figure in figures)
        print(f"| {scale} | {contrast} | {cells} |", flush=True)
