from .api import conformal_labels as conformal_labels
from .api import conformalize_probabilities as conformalize_probabilities
from .probabilities import Multinomial as Multinomial
from .sets import CalibratedLabels as CalibratedLabels
