from .scores import Absolute as Absolute
from .scores import LocallyScaled as LocallyScaled
from .scores import OneSided as OneSided
from .scores import Quantiles as Quantiles
