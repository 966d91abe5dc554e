from .base import Learner as Learner
from .classifiers import Logistic as Logistic
from .linear import LeastSquares as LeastSquares
from .linear import Ridge as Ridge
from .quantiles import BoostedQuantiles as BoostedQuantiles
from .quantiles import ForestQuantiles as ForestQuantiles
from .quantiles import LinearQuantiles as LinearQuantiles
from .spline import Spline as Spline
