from .api import conformal_p_values as conformal_p_values
from .api import outlier_p_values as outlier_p_values
from .bounds import hybrid_bounds as hybrid_bounds
from .bounds import probability_valid as probability_valid
from .bounds import uniform_bounds as uniform_bounds
from .fdr import benjamini_hochberg as benjamini_hochberg
from .fdr import null_share as null_share
from .fdr import storey as storey
