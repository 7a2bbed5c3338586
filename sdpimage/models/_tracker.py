"""Following a tool's wear through its life."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._fitting import all_or_nothing
from .._validation import check_count, check_number, check_option
from ..signals import (
    MaxWindows,
    Window,
    list_states,
    wear_states,
)
from ._alarm import explain, risk_at_next_cut, sound_alarm
from ._history_model import HistoryModel, check_measured
from ._tracker_views import rounded
from ._wear_filter import WearFilter


class WearTracker(HistoryModel):
    """Follow a tool from cut to cut: its wear, the cuts it has left, and an alarm.

    Each cut gives two estimates of the wear: one from that cut alone, and one from how
    the signal has changed since the tool's first cut and from the work it has done. A
    filter follows their mean, sets aside a wild cut, and takes any measurement as the
    truth. No later cut changes an earlier estimate. The tracker keeps nothing between
    calls, so each call needs the tool's history.

    Parameters
    ----------
    thresholds : array-like, default=None
        The wear at which each later state begins, as for :func:`wear_states`. The last
        one ends the tool's life. Without it there are no ``cuts_left`` and no alarm.
    names : sequence, default=None
        The names of the states. None numbers them.
    max_risk : float or None, default=0.3
        The alarm sounds once the chance that the tool is worn out by its next cut is
        above this. Less makes a late alarm rarer, and gives up more of each tool's
        life. None waits until `patience` cuts in a row point past the last threshold.
    coverage : float, default=0.9
        The share of unseen tools' measurements that the intervals are made to hold.
    patience : int, default=2
        A jump in the signal is believed once it has lasted this many cuts in a row.
    settings : sequence of str, default=None
        The columns of a table that are cutting settings. Recordings bring their own.
    max_first_cut : float, default=None
        Refuse to track a tool whose history starts later than this cut. By default it
        is tracked, with a wider interval.
    features : "images", transformer or None, default="images"
        The features of windows whose change is followed. "images" are dot patterns
        through a pretrained network, and None needs no network.
    amplitudes : bool, default=True
        Whether to use the signal's amplitudes or a table's features, and with them the
        estimate from a cut alone.
    cut_number : bool, default=True
        Whether the history's estimate uses the cut number and the work done so far.
    alpha : float, default=0.01
        The penalty of the history's ridge regression, as a share of the total variance.
    window, max_windows, find_cutting
        See :class:`RecordingClassifier`.
    random_state : int, RandomState or None, default=None
        If given, it seeds a `features` transformer. The default is not random.

    Attributes
    ----------
    margin_, typical_wear_ : float
        For a whole history without measurements, the interval is
        ``wear ± margin_ * (wear + typical_wear_)``, and not below 0.
    table_ : object or None
        Its ``columns_`` are the features, if `fit` had a table.
    sensors_, window_, settings_ : object
        As for :class:`RecordingClassifier`. With a table there are only the settings.

    See Also
    --------
    make_regressor : Wear from one cut, with no history.
    evaluate : Shows the errors, and how timely the alarm is, on your own tools.

    Examples
    --------
    >>> from sdpimage import WearTracker, make_milling
    >>> simulated = make_milling(n_tools=5, duration=0.1, random_state=0)
    >>> tracker = WearTracker([0.5], names=["good", "worn"], features=None)
    >>> _ = tracker.fit(simulated.recordings[10:], simulated.wear[10:])
    >>> tracker.track(simulated.recordings[:10])[["order", "state", "alarm"]][::9]
       order state  alarm
    0      1  good  False
    9     10  worn   True
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        thresholds: ArrayLike | None = None,
        *,
        names: Sequence[Any] | None = None,
        max_risk: float | None = 0.3,
        coverage: float = 0.9,
        patience: int = 2,
        settings: Sequence[str] | None = None,
        max_first_cut: float | None = None,
        features: Any = "images",
        amplitudes: bool = True,
        cut_number: bool = True,
        alpha: float = 0.01,
        window: Window = "auto",
        max_windows: MaxWindows = "auto",
        find_cutting: bool = True,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.thresholds = thresholds
        self.names = names
        self.max_risk = max_risk
        self.coverage = coverage
        self.patience = patience
        self.settings = settings
        self.max_first_cut = max_first_cut
        self.features = features
        self.amplitudes = amplitudes
        self.cut_number = cut_number
        self.alpha = alpha
        self.window = window
        self.max_windows = max_windows
        self.find_cutting = find_cutting
        self.random_state = random_state

    def _check_params(self) -> None:
        if self.thresholds is not None:
            list_states(self.thresholds, self.names)
            check_number(float(np.max(self.thresholds)), "the last of thresholds")
        if self.max_risk is not None:
            check_number(self.max_risk, "max_risk", high=1)
        if self.max_first_cut is not None:
            check_number(self.max_first_cut, "max_first_cut", closed="left")
        if isinstance(self.settings, str):
            raise TypeError(
                f"settings must be a list of columns; got {self.settings!r}."
            )
        check_number(self.coverage, "coverage", high=1)
        check_count(self.patience, "patience")
        check_number(self.alpha, "alpha")
        check_option(self.amplitudes, "amplitudes", (False, True))
        check_option(self.cut_number, "cut_number", (False, True))
        if not hasattr(self.features, "transform"):
            check_option(
                self.features, "features, if not a transformer,", ("images", None)
            )
        if self.features is None and not (self.amplitudes or self.cut_number):
            raise ValueError(
                "Keep at least one of features, amplitudes and cut_number."
            )

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from the lives of at least two tools.

        Parameters
        ----------
        X : list of Recording, or DataFrame
            The cuts, in any order, each with its ``tool`` and ``order``. In a table
            those are columns, and all others but ``group``, ``name`` and the `settings`
            are numeric features.
        y : array-like of shape (n_cuts,)
            The wear, in any unit, and NaN where it was not measured.
        groups : array-like of shape (n_cuts,), default=None
            What is held out together to calibrate the intervals. None means the cuts'
            own groups, which default to their tools.

        Returns
        -------
        self
        """
        self._check_params()
        held_out, wear = self._learn_cuts(X, y, groups)
        self.filter_ = WearFilter(coverage=self.coverage).fit(
            held_out, wear, self.scorer_, self.life_, self.patience
        )
        self.margin_ = self.filter_.margin_
        self.typical_wear_ = self.filter_.typical_wear_
        return self

    def track(self, X: Any, measured: ArrayLike | None = None) -> pd.DataFrame:
        """Return the wear, the cuts left and the alarm at each cut.

        A cut that cannot be read or trusted gets a status and still ages its tool.

        Parameters
        ----------
        X : list of Recording, or DataFrame
            The cuts of each tool so far, in any order: as in `fit`, or the rows that
            :meth:`observe` gave for them.
        measured : array-like of shape (n_cuts,), default=None
            The wear where it was measured, and NaN elsewhere. A measurement corrects
            its own row and the tool's later ones.

        Returns
        -------
        DataFrame
            A row for each cut: ``tool``, ``order``, the ``wear`` between ``low`` and
            ``high``, and ``status`` and ``message`` as from :meth:`judge`. With
            `thresholds` also ``state``, ``alarm``, ``risk``, ``cuts_left``,
            ``cuts_left_low`` and ``cuts_left_high``.
        """
        check_is_fitted(self)
        self._check_params()
        cuts = self._observed(X)
        given = check_measured(measured, len(cuts), "measured")
        course = self.filter_.follow(
            cuts, given, self.scorer_, self.life_, self.patience
        )
        course.tools.refuse_late_start(self.max_first_cut)
        table = {
            "tool": cuts["tool"].array,
            "order": cuts["order"].array,
            "wear": course.wear,
            "low": (course.wear - course.margin).clip(0),
            "high": course.wear + course.margin,
        }
        limit = np.inf
        if self.thresholds is not None:
            limit = float(np.max(self.thresholds))
            risk = risk_at_next_cut(course, self.life_, limit, self.filter_.coverage)
            is_due = (
                course.tools.has_lasted(course.evidence >= limit, self.patience)
                if self.max_risk is None
                else (risk > self.max_risk) | (course.wear >= limit)
            )
            is_due |= given >= limit
            names = "cuts_left", "cuts_left_low", "cuts_left_high"
            table |= {
                "state": wear_states(course.wear, self.thresholds, self.names),
                "alarm": sound_alarm(course, is_due, ~np.isnan(given)),
                "risk": risk,
                **dict(zip(names, self.life_.cuts_left(course, limit), strict=True)),
            }
        table |= explain(cuts, course, self.life_, limit)
        return pd.DataFrame(table, X.index if isinstance(X, pd.DataFrame) else None)

    def _observed(self, X: Any) -> pd.DataFrame:
        """Return the rows of `observe`, exactly so even if they were kept as text."""
        if not (isinstance(X, pd.DataFrame) and {"single", "pace"} <= set(X.columns)):
            X = self.observe(X)
        needed = {"tool", "order", "status", "message", *self.scorer_.columns}
        if missing := sorted(needed - set(X.columns)):
            raise ValueError(f"X lacks the columns {missing[:5]} that observe gives.")
        exact = {"single", "level", "load", "change", "pace"} & set(X.columns)
        return X.assign(**{name: rounded(X[name].to_numpy()) for name in exact})
