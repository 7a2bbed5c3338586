"""What a model of recordings remembers about its sensors."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ..signals import Levels, Recording, Sensors, as_recordings


class SensorsMixin:
    """Learn the channels and their levels in `fit`, to tell when they change."""

    def _learn_sensors(self, recordings: Sequence[Recording]) -> None:
        self.sensors_ = Sensors.of(recordings)
        self.levels_ = Levels.of(recordings, self.sensors_)

    def doubts(self, X: Any) -> list[str]:
        """Say of each recording why a prediction for it is unsafe.

        A channel looks dead below 5% of its usual standard deviation in `fit`. It is
        out of range above three times its largest, or if its mean lies more than half
        the range of `fit` outside that range.

        Parameters
        ----------
        X : list of Recording or array-like
            The recordings.

        Returns
        -------
        list of str
            The reason, or "" where there is none.
        """
        check_is_fitted(self)
        return self.levels_.doubts(as_recordings(X), self.sensors_)
