"""The whole method on simulated tools: search, images, CNN and grouped folds."""

import pandas as pd
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import Pipeline

from sdpimage import (
    CNNClassifier,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    make_milling,
)

simulated = make_milling(random_state=0)
encoder = SDPTransformer(scale="dataset", image_size=96)
method = Pipeline(
    [
        ("encoder", SDPSearch(encoder, n_jobs=-1, verbose=1)),
        ("cnn", CNNClassifier("resnet18", random_state=0)),
    ]
)
predicted = cross_val_predict(
    RecordingClassifier(method, window=512, max_windows=6),
    simulated.recordings,
    simulated.y,
    groups=simulated.groups,
    cv=GroupKFold(5),
)

right = pd.Series(predicted == simulated.y)
print("Accuracy on each simulated tool while it was left out (five wear states):")
print(right.groupby(simulated.groups).mean().to_string(float_format="{:.2f}".format))
print(f"All tools: {right.mean():.2f}")
print("The forces are simulated, so these scores say nothing about real tools.")
