from ._baselines import CHANCE as CHANCE
from ._baselines import CUT_NUMBER as CUT_NUMBER
from ._baselines import FEATURES as FEATURES
from ._evaluate import evaluate as evaluate
from ._finding import state_finding as state_finding
from ._finding import state_tracking as state_tracking
from ._result import Evaluation as Evaluation
from ._wear import WearEvaluation as WearEvaluation
