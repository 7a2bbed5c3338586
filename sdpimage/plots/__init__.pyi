from ._gallery import GalleryDisplay as GalleryDisplay
from ._loss import LossCurveDisplay as LossCurveDisplay
from ._parameters import SearchDisplay as SearchDisplay
from ._parameters import SensitivityDisplay as SensitivityDisplay
from ._report import make_report as make_report
from ._scores import ComparisonDisplay as ComparisonDisplay
from ._scores import ConfusionDisplay as ConfusionDisplay
from ._wear import WearDisplay as WearDisplay
