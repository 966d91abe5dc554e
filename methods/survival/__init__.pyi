from .api import naive_survival_bounds as naive_survival_bounds
from .api import survival_bounds as survival_bounds
from .bounds import SurvivalBounds as SurvivalBounds
from .lognormal import LogNormalSurvival as LogNormalSurvival
