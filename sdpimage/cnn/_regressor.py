"""A pretrained network with a new head, as a scikit-learn regressor."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from .._validation import check_one_each, check_option
from ._supervised import Rows, SupervisedCNN


class CNNRegressor(RegressorMixin, SupervisedCNN):
    """Estimate a number, such as the wear, from images with a pretrained network.

    It is :class:`CNNClassifier`'s network with one output. It minimises the squared
    error of the standardised target, so the target's unit does not matter.

    Parameters
    ----------
    backbone, weights, train, optimizer, lr, batch_size, max_epochs
        See :class:`CNNClassifier`.
    head_kernel_size, augment, validation_fraction, early_stopping, n_iter_no_change
        See :class:`CNNClassifier`.
    warm_start, device, precision, callbacks, random_state, verbose
        See :class:`CNNClassifier`.

    Attributes
    ----------
    target_mean_, target_scale_ : float
        What standardises the target. A warm start keeps them.
    net_ : skorch.NeuralNetRegressor
        The trained net, on the CPU. It gives the standardised target.
    history_ : skorch.history.History
        ``history_[:, "train_loss"]`` and, with a validation split, ``"valid_loss"``.
    validation_mask_ : ndarray of shape (n_images,)
        The images that were held out.
    image_shape_ : tuple of (n_planes, height, width)
    n_iter_ : int
        The epochs that ran in the last `fit`.

    See Also
    --------
    CNNClassifier : The same network, for classes.
    RecordingRegressor : Estimates a recording's wear from those of its windows.

    Examples
    --------
    >>> import numpy as np
    >>> from sdpimage import CNNRegressor, sdp_images
    >>> y = np.linspace(0, 1, 60)
    >>> noise = np.random.default_rng(0).normal(size=(60, 512))
    >>> windows = (0.1 + y[:, None]) * noise
    >>> images = sdp_images(windows, image_size=64, scale="dataset")
    >>> model = CNNRegressor(random_state=0).fit(images[::2], y[::2])
    >>> model.score(images[1::2], y[1::2]) > 0.8
    True
    """

    def _encode(
        self, y: ArrayLike, count: int, *, is_warm: bool
    ) -> NDArray[np.float64]:
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        return check_one_each(column_or_1d(y, warn=True), "y", count, "image")

    def _standardise(
        self, y: NDArray[np.float64], rows: Rows, *, is_warm: bool
    ) -> NDArray[np.float32]:
        if not is_warm:
            self.target_mean_ = float(y[rows].mean())
            self.target_scale_ = float(y[rows].std()) if np.ptp(y[rows]) else 1.0
        return ((y[:, None] - self.target_mean_) / self.target_scale_).astype(
            np.float32
        )

    def _first_bias(
        self, y: NDArray[np.float64], weights: NDArray[np.float32]
    ) -> NDArray[np.float64]:
        return np.average(y, axis=0, weights=weights)

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each image's estimate.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_images,)
        """
        return self._outputs(X)[:, 0] * self.target_scale_ + self.target_mean_

    def saliency(
        self, X: ArrayLike, *, target: str | None = None
    ) -> NDArray[np.float32]:
        """Return Grad-CAM maps: which pixels raise the estimate, or lower it.

        Parameters
        ----------
        X : array-like of shape (n_images, n_planes, height, width)
            Images of the shape seen in `fit`.
        target : {"higher", "lower"}, default=None
            The direction to explain. None means "higher": the signs of wear.

        Returns
        -------
        ndarray of shape (n_images, n_planes, height, width)
            Not negative. The mean of a plane's map is how much further that plane moves
            the output than an average training image's does.
        """
        images = self._check_fitted_images(X)
        check_option(target, "target", (None, "higher", "lower"))
        slope = -self.target_scale_ if target == "lower" else self.target_scale_
        return self._saliency(images, np.full((len(images), 1), slope))
