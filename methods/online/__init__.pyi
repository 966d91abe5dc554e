from .adaptive import OnlineSets as OnlineSets
from .adaptive import aci as aci
from .adaptive import dtaci as dtaci
from .levels import aci_levels as aci_levels
from .levels import dtaci_levels as dtaci_levels
