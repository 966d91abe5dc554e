"""Axis ranges that a heavy tail cannot ruin."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import StudyError
from simstudy.figures.options import Limits
from simstudy.numerics.arrays import FloatArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The ratio of the largest value to the smallest at which an axis turns logarithmic.
WIDE = 25
# How far beyond the bulk of the values an axis reaches: in spreads, and in powers of ten.
REACH, LOG_REACH = 10, 3
MARGIN = 0.06
# The width of a digit in a tick label, in inches.
DIGIT = 0.06


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool = False

    @classmethod
    def fit(
        cls,
        values: ArrayLike,
        others: ArrayLike = (),
        log: bool | None = None,
        limits: Limits | None = None,
    ) -> "Scale":
        """Room for `values`, and for `others` such as the ends of their intervals."""
        main, rest = (np.asarray(part, np.float64).ravel() for part in (values, others))
        everything = np.concatenate([main, rest])
        finite, main = everything[np.isfinite(everything)], main[np.isfinite(main)]
        if log is None:
            is_wide = len(main) and main.min() > 0 and finite.max() > WIDE * main.min()
            log = bool(is_wide) and (limits is None or limits[0] > 0)
        if limits is not None:
            if log and limits[0] <= 0:
                raise StudyError(f"limits={list(limits)} must be positive on a logarithmic axis")
            return cls(*limits, log)
        places = np.log10(finite[finite > 0]) if log else finite
        low, high = _bulk(places, log) if len(places) else (0.0, 1.0)
        margin = MARGIN * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
        # Infinite values are drawn at the edge, well clear of the finite ones.
        low -= margin * (3 if (everything == -np.inf).any() else 1)
        high += margin * (3 if (everything == np.inf).any() else 1)
        return cls(10**low, 10**high, True) if log else cls(low, high)

    @classmethod
    def of_key(cls, values: ArrayLike, log: bool | None = None) -> "Scale":
        """Room for all of a swept key's values, logarithmic if they grow by factors."""
        places = np.unique(np.asarray(values, np.float64))
        if log is None:
            is_wide = len(places) > 2 and places[0] > 0 and places[-1] >= 8 * places[0]
            log = bool(is_wide and _unevenness(np.log(places)) < _unevenness(places))
        elif log and places[0] <= 0:
            raise StudyError(f"a logarithmic axis cannot show {places[0]:g}")
        low, high = np.log10(places[[0, -1]]) if log else places[[0, -1]]
        margin = (MARGIN if len(places) > 3 else 2.5 * MARGIN) * (high - low or 1)
        low, high = low - margin, high + margin
        return cls(10**low, 10**high, True) if log else cls(low, high)

    def clamp(self, values: ArrayLike) -> FloatArray:
        return np.clip(np.asarray(values, np.float64), self.low, self.high)

    def apply(self, ax: "Axes", which: str, ticks: ArrayLike = (), room: float = 1) -> None:
        """A few `ticks`, such as the values of a swept key, are used if they leave room.

        `room` is the share of its length that the axis will keep once the labels are laid out.
        """
        from matplotlib import ticker

        axis = getattr(ax, f"{which}axis")
        if self.log:
            getattr(ax, f"set_{which}scale")("log")
            axis.set_minor_locator(ticker.NullLocator())
        getattr(ax, f"set_{which}lim")(self.low, self.high)
        places = np.unique(np.asarray(ticks, np.float64))
        inches = room * inches_of(ax)["xy".index(which)]
        if len(places) and self._has_room(places, inches):
            axis.set_major_locator(ticker.FixedLocator(list(places)))
        elif self.log and self.high > 4 * self.low:
            axis.set_major_locator(ticker.FixedLocator(self._round_powers()))
        else:
            is_whole = bool(len(places) and (places == places.round()).all())
            bins = int(np.clip(inches / (0.42 if which == "x" else 0.26), 4, 7))
            look: Any = {"steps": [1, 2, 5, 10], "integer": is_whole, "min_n_ticks": 3}
            axis.set_major_locator(ticker.MaxNLocator(bins, **look))
        axis.set_major_formatter(ticker.FuncFormatter(_tick if self.log else self._even_tick))

    def _has_room(self, places: FloatArray, inches: float) -> bool:
        position: Any = np.log if self.log else np.asarray
        gaps = inches * np.diff(position(places)) / np.diff(position([self.low, self.high]))
        sizes = np.array([len(_tick(place)) + 2 for place in places]) * DIGIT
        return bool((gaps > (sizes[1:] + sizes[:-1]) / 2).all())

    def _round_powers(self) -> list[float]:
        first, last = math.floor(math.log10(self.low)), math.ceil(math.log10(self.high))
        decades = math.log10(self.high) - math.log10(self.low)
        steps = (1, 2, 5) if decades < 1.8 else (1, 3) if decades < 2.8 else (1,)
        powers = [power for power in range(first, last) if power % math.ceil(decades / 6) == 0]
        return [step * 10.0**power for power in powers for step in steps]

    def _even_tick(self, value: float, place: int | None = None) -> str:
        return _tick(0 if abs(value) < 1e-9 * (self.high - self.low) else value)


def inches_of(ax: "Axes") -> FloatArray:
    """A panel's width and height, roughly, since the layout is worked out last."""
    return np.array(ax.bbox.size) / ax.figure.dpi


def _tick(value: float, place: int | None = None) -> str:
    is_plain = value == 0 or 1e-4 <= abs(value) < 1e6
    text = (
        f"{value:.10g}"
        if is_plain
        else np.format_float_scientific(value, 9, trim="-", exp_digits=1)
    )
    return text.replace("+", "").replace("-", "\N{MINUS SIGN}")


def _bulk(places: FloatArray, log: bool) -> tuple[float, float]:
    """The least and greatest of the values that are not far out. Shares are never far out."""
    low, middle, high = np.quantile(places, [0.2, 0.5, 0.8], method="nearest")
    reach = LOG_REACH if log else REACH * max(high - low, abs(middle))
    if reach and (log or np.abs(places).max() > 1.5):
        places = places[(low - reach <= places) & (places <= high + reach)]
    return float(places.min()), float(places.max())


def _unevenness(places: FloatArray) -> float:
    return float(np.diff(places).max() / np.ptp(places))
