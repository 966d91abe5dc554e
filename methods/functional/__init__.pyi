from .api import l2_full_band as l2_full_band
from .api import l2_split_band as l2_split_band
from .api import sup_norm_band as sup_norm_band
from .bands import CurveSet as CurveSet
