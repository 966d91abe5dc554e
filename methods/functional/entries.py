"""The prediction bands of the registry."""

from simstudy.contracts.data import Curves
from simstudy.parameters import Proportion

from ..common.defaults import TRAIN_SHARE
from .bands import (
    MODULATION,
    CurveSet,
    Modulation,
    calibrate_l2,
    calibrate_sup_norm,
    intersect_l2_balls,
)


def sup_norm(
    data: Curves,
    alpha: float,
    shared_seed: int,
    modulation: Modulation = MODULATION,
    train_share: Proportion = TRAIN_SHARE,
) -> CurveSet:
    """See `sup_norm_band`."""
    return calibrate_sup_norm(data, alpha, shared_seed, modulation, train_share)


def l2_split(
    data: Curves, alpha: float, shared_seed: int, train_share: Proportion = TRAIN_SHARE
) -> CurveSet:
    """See `l2_split_band`."""
    return calibrate_l2(data, alpha, shared_seed, train_share)


def l2_full(data: Curves, alpha: float, shared_seed: int) -> CurveSet:
    """See `l2_full_band`."""
    return intersect_l2_balls(data, alpha, shared_seed)
