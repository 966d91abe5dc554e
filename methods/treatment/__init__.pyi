from .arrays import counterfactual_intervals as counterfactual_intervals
from .arrays import effect_intervals as effect_intervals
from .arrays import seen_effect_intervals as seen_effect_intervals
