from .api import aci as aci
from .api import dtaci as dtaci
from .levels import aci_levels as aci_levels
from .levels import dtaci_levels as dtaci_levels
from .window import OnlineSets as OnlineSets
