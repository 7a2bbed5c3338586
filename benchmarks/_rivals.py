"""Rival classifiers, set up as well as we know how. They need the benchmark extra."""

import os
from copy import copy
from functools import partial
from types import SimpleNamespace

import numpy as np
from aeon.classification.convolution_based import MultiRocketHydraClassifier
from aeon.transformations.collection.convolution_based import MiniRocket
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import sdpimage as sdp

N_JOBS = os.cpu_count()


class ChannelScaler(TransformerMixin, BaseEstimator):
    """The kernels sum channels, so give them one scale, learned from training data."""

    def fit(self, X, y=None):
        self.mean_ = X.mean(axis=(0, 2), keepdims=True, dtype=np.float64)[0]
        self.std_ = X.std(axis=(0, 2), keepdims=True, dtype=np.float64)[0]
        return self

    def transform(self, X):
        return ((X - self.mean_) / self.std_).astype(np.float32)


class MultiRocketHydra(ClassifierMixin, BaseEstimator):
    """aeon's classifier, with scores to average where it offers only votes."""

    def fit(self, X, y):
        options = {"class_weight": "balanced", "n_jobs": N_JOBS, "random_state": 0}
        self.model_ = MultiRocketHydraClassifier(**options).fit(X, y)
        self.classes_ = self.model_.classifier.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def decision_function(self, X):
        scoring, ridge = copy(self.model_), self.model_.classifier
        scoring.classifier = SimpleNamespace(predict=ridge.decision_function)
        return scoring.predict(X)


def minirocket():
    """Return the steps of aeon's MiniRocketClassifier, with a balanced ridge."""
    ridge = RidgeClassifierCV(np.logspace(-3, 3, 10), class_weight="balanced")
    steps = ChannelScaler(), MiniRocket(n_jobs=N_JOBS, random_state=0)
    return make_pipeline(*steps, StandardScaler(with_mean=False), ridge)


def multirocket_hydra():
    return make_pipeline(ChannelScaler(), MultiRocketHydra())


def trees():
    features = make_union(sdp.SignalFeatures(), sdp.LogSpectrum())
    forest = ExtraTreesClassifier(class_weight="balanced", n_jobs=N_JOBS)
    return make_pipeline(features, forest)


def frozen_resnet(encoder):
    images = encoder(image_size=48, scale="dataset")
    return make_pipeline(images, sdp.CNNClassifier(class_weight="balanced"))


RIVALS = {
    "MiniRocket": minirocket,
    "Hydra": multirocket_hydra,
    "trees": trees,
    "SDP": partial(frozen_resnet, sdp.SDPTransformer),
    "GASF": partial(frozen_resnet, sdp.GASFTransformer),
    "STFT": partial(frozen_resnet, sdp.STFTTransformer),
}
