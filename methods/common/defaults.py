"""The default learners and split of every family, for array functions and entries alike."""

from ..learners.classifiers import Logistic
from ..learners.linear import LeastSquares
from ..learners.quantiles import BoostedQuantiles

LEARNER = LeastSquares()
QUANTILE_LEARNER = BoostedQuantiles()
# For the spread around a pretrained model: its fit at the median takes any shape and any column.
SCALE_LEARNER = BoostedQuantiles()
WEIGHT_LEARNER = Logistic()
TRAIN_SHARE = 0.5
