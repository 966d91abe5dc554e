from .api import counterfactual_intervals as counterfactual_intervals
from .api import effect_intervals as effect_intervals
from .api import seen_effect_intervals as seen_effect_intervals
