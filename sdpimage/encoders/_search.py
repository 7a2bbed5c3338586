"""Choosing an encoder's parameters from its images alone."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._groups import require_groups
from .._progress import run_jobs
from .._threads import count_threads
from .._validation import (
    check_input_features,
    check_one_each,
    check_option,
    check_step,
    encode_labels,
)
from ..signals import WindowTransformer
from ._judge import Criterion, Judge, drop_lone_channel
from ._scaling import Floats64
from ._sdp import SDPTransformer
from ._similarity import Pairs

_PAPER_GRID = {"lag": range(1, 11), "gain": range(10, 51)}

Grid = Mapping[str, Any]


def _encoder_names_features(search: "SDPSearch") -> bool:
    encoder = getattr(search, "best_estimator_", search.transformer)
    return hasattr(encoder, "get_feature_names_out")


class SDPSearch(MetaEstimatorMixin, WindowTransformer):
    """Pick the parameters whose images correlate least between classes, and encode.

    That is the SDP paper's criterion. It favours images that are spread out and unlike
    each other, whatever their class, and it tends to pick the same parameters when the
    labels are shuffled. Only ``criterion="contrast"`` also asks that the images of one
    class be alike. Neither promises a better classifier, since none is trained.

    The time is linear in the number of windows, and the memory does not grow with the
    number of candidates.

    Parameters
    ----------
    transformer : estimator, default=None
        The encoder to tune. None means ``SDPTransformer()``.
    param_grid : dict or list of dicts, default=None
        Candidates, as for ``GridSearchCV``. None means the SDP paper's grid: lag 1 to
        10 and gain 10 to 50. Another encoder needs a grid of its own parameters.
    criterion : {"correlation", "contrast"} or callable, default="correlation"
        "correlation" minimises ``between_class``, the mean Pearson correlation of
        images from different classes. "contrast" maximises ``within_class -
        between_class``, both taken over pairs from different groups, and needs
        `groups`. A callable is ``criterion(images, y, groups)``, greater being better.
    n_jobs : int, default=None
        The number of candidates scored at once, on threads.
    verbose : int, default=0
        Above 0, show a progress bar on a terminal.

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
    on_edge_ : dict
        "lowest" or "highest" for each parameter whose best value is at that end of
        three or more numbers, so that a better one may lie beyond. `fit` then warns.

    See Also
    --------
    SearchDisplay : The scores over the grid.
    sklearn.model_selection.GridSearchCV : Choose by training a classifier.

    References
    ----------
    .. [1] "Tool Wear Condition Monitoring Based on Improved Symmetrized Dot Pattern
       Enhanced Resnet18 Under Small Samples", equations 3 and 4.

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
        transformer: BaseEstimator | None = None,
        param_grid: Grid | Sequence[Grid] | None = None,
        *,
        criterion: Criterion = "correlation",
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
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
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
        base, candidates = self._check_params()
        windows = self._fit_windows(X)
        classes, labels = encode_labels(y, len(windows), "window")
        if groups is not None:
            groups = check_one_each(groups, "groups", len(windows), "window")
        pairs = self._pairs(labels, groups)

        judge = Judge(windows, classes[labels], groups, pairs, self.criterion)
        jobs = [judge.job(_configure(base, params)) for params in candidates]
        n_jobs = None if self.n_jobs is None else count_threads(self.n_jobs)
        scores = run_jobs(
            jobs, "SDPSearch", n_jobs=n_jobs, verbose=self.verbose, prefer="threads"
        )
        self.cv_results_ = _tabulate(candidates, *np.transpose(list(scores)))

        self.best_index_ = int(self.cv_results_["rank"].argmin())
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(self.cv_results_["score"][self.best_index_])
        best = _configure(base, self.best_params_)
        self.best_estimator_ = best.fit(drop_lone_channel(windows), judge.y)
        if edges := self.on_edge_:
            found = (f"{k}={self.best_params_[k]} is the {edges[k]}" for k in edges)
            warnings.warn(
                f"SDPSearch's best is on the edge of param_grid ({', '.join(found)}); "
                "a wider grid may score better.",
                stacklevel=3,
            )
        return self

    @property
    def on_edge_(self) -> dict[str, str]:
        """The parameters whose best value is the lowest or the highest tried."""
        check_is_fitted(self)
        ends = {
            name: _end(best, self.cv_results_[f"param_{name}"])
            for name, best in self.best_params_.items()
        }
        return {name: end for name, end in ends.items() if end}

    def _check_params(self) -> tuple[BaseEstimator, list[dict[str, Any]]]:
        """Return the encoder and the candidates."""
        if not callable(self.criterion):
            check_option(self.criterion, "criterion", ("correlation", "contrast"))
        base = SDPTransformer() if self.transformer is None else self.transformer
        check_step(base, "transformer", "transform")
        if self.param_grid is None and not {*_PAPER_GRID} <= {*base.get_params()}:
            raise ValueError(
                f"The default param_grid is over lag and gain, which {base!r} does "
                "not have; give a param_grid of its own parameters."
            )
        grid = _PAPER_GRID if self.param_grid is None else self.param_grid
        if not (candidates := list(ParameterGrid(grid))):
            raise ValueError("param_grid holds no candidate; give it at least one.")
        return base, candidates

    def _pairs(self, labels: NDArray[np.intp], groups: ArrayLike | None) -> Pairs:
        if self.criterion != "contrast":
            return Pairs(labels, None)
        option = "criterion='contrast'"
        pairs = Pairs(
            labels, require_groups(groups, len(labels), "window", option=option)
        )
        if not pairs.counts.diagonal().any():
            raise ValueError(f"{option} needs a class that occurs in two groups.")
        return pairs

    def transform(self, X: ArrayLike) -> NDArray[Any]:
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
    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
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


def _end(best: object, tried: list[object]) -> str | None:
    numbers = sorted({float(value) for value in tried if isinstance(value, Real)})
    # No count lies below 1, and of two values each is at an end.
    if len(numbers) < 3 or (isinstance(best, Integral) and best == 1 == numbers[0]):
        return None
    ends: dict[object, str] = {numbers[0]: "lowest", numbers[-1]: "highest"}
    return ends.get(best) if isinstance(best, Real) else None


def _configure(transformer: BaseEstimator, params: Grid) -> BaseEstimator:
    return clone(transformer).set_params(**clone(params, safe=False))


def _tabulate(
    candidates: list[dict[str, Any]],
    score: Floats64,
    between: Floats64,
    within: Floats64,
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
