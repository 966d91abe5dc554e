"""Names in words, and labels that hold mathematics."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from simstudy.errors import StudyError, require_known
from simstudy.figures.keys import SWEPT
from simstudy.store.manifest import Manifest

# Mathematics stands between two of these while texts are joined and wrapped. Unicode keeps the
# character for such private ends, and it is taken out of every other text.
MATH = "\ufdd0"
WORDS = {
    "alpha": "\N{GREEK SMALL LETTER ALPHA}",
    "grid": "grid point",
    "fdr": "false discovery rate",
    "fcr": "false coverage rate",
    "fwer": "family-wise error rate",
    "mse": "mean squared error",
    "length_median": "median length",
    "length_mean": "mean length",
    "infinite_share": "share infinite",
    "empty_set_share": "share of empty sets",
    "guarantee_lower": "guaranteed",
    "rmse": "root mean squared error",
    "bias_eliminated_coverage": "bias-eliminated coverage",
    "model_se_error_pct": "error of the model standard error, %",
    "size_adjusted_power": "size-adjusted power",
    "seconds": "seconds per replication",
    "fits": "model fits",
    "pivot_verdict": "pivots",
    "pivot_distance": "largest distance from uniform",
    "empirical_se": "empirical standard error",
    "model_se": "model standard error",
    "oracle_difference": "symmetric difference from the oracle",
    "null_cdf": "P(null p-value \N{LESS-THAN OR EQUAL TO} t)",
}


@dataclass(frozen=True)
class Math:
    r"""A label that holds mathematics. Any other label is plain text, dollar signs included.

    Parameters
    ----------
    math : str
        What stands between dollar signs is TeX mathematics, and the rest is text. Without dollar
        signs, all of it is mathematics. A study file writes ``{math: '\beta_1'}``.

    Notes
    -----
    A LaTeX table holds the mathematics as it is written. A figure sets it with matplotlib's
    mathtext, which knows most of TeX's mathematics but no macros of your own.

    Examples
    --------
    >>> labels = {"x1": Math(r"\beta_1"), "rho": Math(r"Correlation $\rho$")}
    """

    math: str


Label = str | Math


def mark_label(label: Label) -> str:
    """The label as one text, with MATH around its mathematics."""
    if isinstance(label, str):
        return label.replace(MATH, "")
    pieces = re.split(r"(?<!\\)\$", " ".join(label.math.replace(MATH, "").split()))
    if len(pieces) % 2 == 0 or not all(pieces[1::2] or pieces):
        raise StudyError(f"the label Math('{label.math}') has a dollar sign too many, or is empty")
    pieces = ["", *pieces, ""] if len(pieces) == 1 else pieces
    pieces[::2] = [text.replace(r"\$", "$") for text in pieces[::2]]
    return MATH.join(pieces)


def typeset(text: str, escape: Callable[[str], str] = str) -> str:
    """Marked mathematics between dollar signs, and the text around it escaped."""
    pieces = text.split(MATH)
    pieces[::2] = map(escape, pieces[::2])
    return "$".join(pieces)


def format_value(value: object) -> str:
    """A key's value, without the rounding error of its grid."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def format_signed(value: object) -> str:
    """The same, with a true minus sign before a negative number."""
    text = format_value(value)
    return text if isinstance(value, str) else re.sub("^-", "\N{MINUS SIGN}", text)


def format_percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def format_short(value: float) -> str:
    """Three digits, for a number that is written in a figure."""
    is_whole = abs(value) < 1e5 and (abs(value) >= 99.95 or value % 1 == 0)
    text = f"{value:.0f}" if is_whole else f"{value:#.3g}"
    return text.replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}").replace("nan", "")


class Words:
    """The user's `labels` come first, then a method's own label, then the name itself."""

    def __init__(self, manifest: Manifest, labels: Mapping[str, Label] | None = None) -> None:
        self._labels = {name: mark_label(label) for name, label in (labels or {}).items()}
        self._asked: set[str] = set()
        about = manifest.about.get("methods", {})
        given = {name: own.get("label") or name for name, own in about.items()}
        # Two variants of one method share its label, and only their names tell them apart.
        taken = list(given.values())
        self._methods = {
            name: label if taken.count(label) == 1 else name for name, label in given.items()
        }

    def name(self, name: str, usual: str | None = None) -> str:
        """A measure or a swept key."""
        name = name.removeprefix(SWEPT)
        plain = usual or WORDS.get(name, name.removeprefix("scenario.").removeprefix("methods."))
        return self._look_up(name, plain.replace("_", " ").replace(".", " "))

    def heading(self, name: str, usual: str | None = None) -> str:
        """With a capital, unless it is a symbol such as n."""
        text = self.name(name, usual)
        is_word = text[:3].isalpha() and len(text) > 3 and text not in self._labels.values()
        return text[0].upper() + text[1:] if is_word else text

    def value(self, key: str, value: object) -> str:
        text = format_value(value)
        own = {"method": self._methods.get(text, text), "scenario": text.replace("_", " ")}
        return self._look_up(text, own.get(key, format_signed(value)))

    def setting(self, key: str, value: object) -> str:
        text = self.value(key, value)
        stands_alone = key in ("method", "scenario", "parameter") or value in self._labels
        return text if stands_alone else f"{self.name(key)} = {text}"

    def check_labels(self, known: Iterable[str]) -> None:
        """Refuse a label for a name that was never written and is not among the `known`."""
        if unused := [name for name in self._labels if name not in self._asked]:
            require_known("name in labels", *unused, among={*known, *self._asked, *WORDS})

    def _look_up(self, name: str, otherwise: str) -> str:
        self._asked.add(name)
        return self._labels.get(name, mark_label(otherwise))
