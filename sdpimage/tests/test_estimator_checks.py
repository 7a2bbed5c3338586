import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from sdpimage import (
    CNNClassifier,
    CNNEmbedder,
    EnvelopeSpectrum,
    GASFTransformer,
    GroupRidgeClassifier,
    RecordingClassifier,
    SDPSearch,
    SDPTransformer,
    SignalFeatures,
    STFTTransformer,
    ViewScaler,
)


def rows_to_images(estimator, X, *, reset):
    if not reset:
        check_is_fitted(estimator)
    rows = validate_data(estimator, X, reset=reset, dtype=np.float64)
    return expit(rows)[:, np.newaxis, np.newaxis, :]


class RowCNN(CNNClassifier):
    """Takes each row for an image one pixel high, as the checks have only rows."""

    def fit(self, X, y, groups=None, sample_weight=None):
        images = rows_to_images(self, X, reset=True)
        super().fit(images, y, groups, sample_weight)
        self.n_features_in_ = images.shape[-1]
        return self

    def predict_proba(self, X):
        return super().predict_proba(rows_to_images(self, X, reset=False))


class RowEmbedder(CNNEmbedder):
    def fit(self, X, y=None):
        images = rows_to_images(self, X, reset=True)
        super().fit(images)
        self.n_features_in_ = images.shape[-1]
        return self

    def transform(self, X):
        return super().transform(rows_to_images(self, X, reset=False))


def expected_failures(estimator):
    if isinstance(estimator, RecordingClassifier):
        any_length = "recordings differ in length, so the column count is not fixed"
        return {
            "check_n_features_in": any_length,
            "check_n_features_in_after_fitting": any_length,
            "check_classifiers_train": any_length + ", and X.T is valid input",
        }
    if isinstance(estimator, RowCNN):
        return {
            "check_sample_weight_equivalence_on_dense_data": (
                "a repeated row changes the mini-batches, which a weight does not"
            ),
        }
    return {}


@parametrize_with_checks(
    [
        SDPTransformer(image_size=8),
        SDPTransformer(image_size=7, scale="dataset", render="density", flatten=True),
        GASFTransformer(image_size=4),
        GASFTransformer(image_size=4, reduce="field", scale="dataset", flatten=True),
        STFTTransformer(frame_length=2, hop=1, image_size=4),
        STFTTransformer(frame_length=2, image_size=None, scale="dataset", flatten=True),
        SDPSearch(SDPTransformer(image_size=8), {"gain": [10, 40]}),
        RecordingClassifier(LogisticRegression(), window=2),
        SignalFeatures(),
        SignalFeatures(log=True),
        EnvelopeSpectrum(),
        ViewScaler(),
        GroupRidgeClassifier(),
        RowCNN(weights=None, max_epochs=10),
        RowEmbedder(weights=None, stages=[1, 2], random_state=0),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
