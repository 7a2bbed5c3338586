import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

ROOT = Path(__file__).parents[2]


def run_python(*args, **options):
    """Return what a new interpreter prints, failing with its stderr."""
    done = subprocess.run(
        [sys.executable, *map(str, args)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def stripes(n=24, n_planes=1, size=32, n_classes=2, seed=0):
    """Return noisy images whose class is the direction of their stripes."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes
    rows, columns = np.indices((size, size))
    angle = (np.pi * y / n_classes)[:, None, None, None]
    phase = rng.uniform(0, 2 * np.pi, (n, n_planes, 1, 1))
    wave = np.sin(rows * np.cos(angle) + columns * np.sin(angle) + phase)
    return (0.5 + 0.4 * wave + rng.uniform(-0.1, 0.1, wave.shape)).astype("float32"), y


class GroupSpy(TransformerMixin, BaseEstimator):
    """Flattens windows and logs its groups, without ever asking for them."""

    seen: ClassVar = []

    def fit(self, X, y=None, groups=None):
        self.seen.append(groups)
        self.is_fitted_ = True
        return self

    def transform(self, X):
        return np.reshape(X, (len(X), -1))


class FirstSample(ClassifierMixin, BaseEstimator):
    """Takes a window's first sample for the probability of the second class."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        first = np.reshape(X, (len(X), -1))[:, 0]
        return np.column_stack([1 - first, first])
