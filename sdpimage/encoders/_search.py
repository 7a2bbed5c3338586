"""Choosing an encoder's parameters from its images alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel
from tqdm.auto import tqdm

from .._fitting import all_or_nothing
from .._groups import require_groups
from .._validation import (
    check_input_features,
    check_one_each,
    check_option,
    check_step,
    encode_labels,
)
from ..signals import WindowTransformer
from ._judge import Judge, drop_lone_channel
from ._sdp import SDPTransformer
from ._similarity import Pairs
from ._threads import count_threads

_PAPER_GRID = {"lag": range(1, 11), "gain": range(10, 51)}

Grid = Mapping[str, Any]


def _encoder_names_features(search: "SDPSearch") -> bool:
    encoder = getattr(search, "best_estimator_", search.transformer)
    return hasattr(encoder, "get_feature_names_out")


class SDPSearch(MetaEstimatorMixin, WindowTransformer):
    """Pick the parameters whose images best tell the classes apart, and encode.

    No classifier is trained. The time is linear in the number of windows, and the
    memory does not grow with the number of candidates.

    Parameters
    ----------
    transformer : estimator, default=None
        The encoder to tune. None means ``SDPTransformer()``.
    param_grid : dict or list of dicts, default=None
        Candidates, as for ``GridSearchCV``. None means the SDP paper's grid: lag 1 to
        10 and gain 10 to 50.
    criterion : {"correlation", "contrast"} or callable, default="correlation"
        "correlation" minimises ``between_class``, the mean Pearson correlation of
        images from different classes. "contrast" maximises ``within_class -
        between_class``, both taken over pairs from different groups, and needs
        `groups`. A callable is ``criterion(images, y, groups)``, greater being better.
    n_jobs : int, default=None
        The number of candidates scored at once, on threads.
    verbose : int, default=0
        Above 0, show a progress bar on stderr.

    Attributes
    ----------
    best_estimator_ : estimator
        The encoder with the best parameters, fitted.
    best_params_ : dict
    best_score_ : float
        Greater is better, so for "correlation" it is ``-between_class``.
    best_index_ : int
        The best row of `cv_results_`. Ties go to the first candidate.
    cv_results_ : dict
        ``params``, ``param_<name>``, ``score``, ``rank``, ``between_class`` and
        ``within_class`` for each candidate, ready for a DataFrame.

    Examples
    --------
    >>> from sdpimage import SDPSearch, make_milling, make_windows
    >>> simulated = make_milling(n_tools=2, random_state=0)
    >>> w = make_windows(simulated.recordings, simulated.y, max_windows=2)
    >>> search = SDPSearch(param_grid={"gain": [5, 30]}).fit(w.X, w.y)
    >>> search.best_params_
    {'gain': 30}
    >>> search.transform(w.X[:4]).shape
    (4, 3, 224, 224)
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        transformer: Any = None,
        param_grid: Grid | Sequence[Grid] | None = None,
        *,
        criterion: str | Callable[..., float] = "correlation",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.transformer = transformer
        self.param_grid = param_grid
        self.criterion = criterion
        self.n_jobs = n_jobs
        self.verbose = verbose

    def set_params(self, **params: Any) -> Self:
        """Set parameters; ``transformer__<name>`` also reaches the default encoder.

        Parameters
        ----------
        **params : dict
            Parameters of the search and of its encoder.

        Returns
        -------
        self
        """
        nested = any(name.startswith("transformer__") for name in params)
        if nested and params.get("transformer", self.transformer) is None:
            params["transformer"] = SDPTransformer()
        return super().set_params(**params)

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Score every candidate, and fit the encoder with the best.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows.
        y : array-like of shape (n_windows,)
            The class of each window.
        groups : array-like of shape (n_windows,), default=None
            The tool or recording of each window.

        Returns
        -------
        self
        """
        windows = self._fit_windows(X)
        classes, labels = encode_labels(y, len(windows), "window")
        if groups is not None:
            groups = check_one_each(groups, "groups", len(windows), "window")
        pairs = self._pairs(labels, groups)
        base = SDPTransformer() if self.transformer is None else self.transformer
        check_step(base, "transformer", "transform")
        grid = _PAPER_GRID if self.param_grid is None else self.param_grid
        candidates = list(ParameterGrid(grid))
        if not candidates:
            raise ValueError("param_grid holds no candidate; give it at least one.")

        judge = Judge(windows, classes[labels], groups, pairs, self.criterion)
        jobs = (judge.job(_configure(base, params)) for params in candidates)
        n_jobs = None if self.n_jobs is None else count_threads(self.n_jobs)
        run = Parallel(n_jobs, prefer="threads", return_as="generator")
        progress = tqdm(
            run(jobs), "SDPSearch", len(candidates), disable=not self.verbose
        )
        self.cv_results_ = _tabulate(candidates, *np.transpose(list(progress)))

        self.best_index_ = int(self.cv_results_["rank"].argmin())
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(self.cv_results_["score"][self.best_index_])
        best = _configure(base, self.best_params_)
        self.best_estimator_ = best.fit(drop_lone_channel(windows), judge.y)
        return self

    def _pairs(self, labels: NDArray[np.intp], groups: ArrayLike | None) -> Pairs:
        if not callable(self.criterion):
            check_option(self.criterion, "criterion", ("correlation", "contrast"))
        if self.criterion != "contrast":
            return Pairs(labels, None)
        option = "criterion='contrast'"
        pairs = Pairs(
            labels, require_groups(groups, len(labels), "window", option=option)
        )
        if not pairs.counts.diagonal().any():
            raise ValueError(f"{option} needs a class that occurs in two groups.")
        return pairs

    def transform(self, X: Any) -> NDArray[Any]:
        """Encode windows with the best parameters.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows with the length and the channels of those in `fit`.

        Returns
        -------
        ndarray
            The images of `best_estimator_`.
        """
        windows = self._match_windows(X)
        return self.best_estimator_.transform(drop_lone_channel(windows))

    @available_if(_encoder_names_features)
    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the pixels as `best_estimator_` does.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the names seen in `fit`.

        Returns
        -------
        ndarray of str
        """
        check_input_features(self, input_features)
        return self.best_estimator_.get_feature_names_out()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _configure(transformer: Any, params: Grid) -> Any:
    return clone(transformer).set_params(**clone(params, safe=False))


def _tabulate(
    candidates: list[dict[str, Any]], score: Any, between: Any, within: Any
) -> dict[str, Any]:
    if np.isnan(score).all():
        raise ValueError(
            "criterion gave NaN for every candidate; it must give numbers."
        )
    names = sorted({name for params in candidates for name in params})
    return {
        "params": candidates,
        **{f"param_{name}": [p.get(name) for p in candidates] for name in names},
        "score": score,
        "rank": rankdata(np.where(np.isnan(score), np.inf, -score), "min").astype(int),
        "between_class": between,
        "within_class": within,
    }
