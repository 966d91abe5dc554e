"""The default learners and split of every family, for array functions and entries alike."""

from ..learners.flexible import FlexibleLogistic
from ..learners.linear import LeastSquares
from ..learners.quantiles import BoostedQuantiles

LEARNER = LeastSquares()
QUANTILE_LEARNER = BoostedQuantiles()
# For the spread around a pretrained model. Absolute residuals are noisy, so the trees are few.
# They fit the median, in any shape and with missing values.
SCALE_LEARNER = BoostedQuantiles(trees=30)
WEIGHT_LEARNER = FlexibleLogistic()
TRAIN_SHARE = 0.5
