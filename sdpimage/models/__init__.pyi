from ._group_kernel import GroupKernelClassifier as GroupKernelClassifier
from ._group_ridge import GroupRidgeClassifier as GroupRidgeClassifier
from ._group_ridge import GroupRidgeRegressor as GroupRidgeRegressor
from ._monitor import LiveMonitor as LiveMonitor
from ._recipes import make_classifier as make_classifier
from ._recording_classifier import RecordingClassifier as RecordingClassifier
from ._tracker import WearTracker as WearTracker
from ._view_weighter import ViewWeighter as ViewWeighter
