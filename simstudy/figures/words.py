"""Names in words."""

from collections.abc import Mapping

from simstudy.store.manifest import Manifest

# Put before a swept key in a figure's tables, so that it cannot clash with their own columns.
SWEPT = "swept:"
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
    "fits": "model fits",
    "pivot_verdict": "pivots",
    "pivot_distance": "largest distance from uniform",
    "empirical_se": "empirical standard error",
    "model_se": "model standard error",
    "oracle_difference": "symmetric difference from the oracle",
    "null_cdf": "P(null p-value \N{LESS-THAN OR EQUAL TO} t)",
}


def format_short(value: float) -> str:
    """Three digits, for a number that is written in a figure."""
    is_whole = abs(value) < 1e5 and (abs(value) >= 99.95 or value % 1 == 0)
    text = f"{value:.0f}" if is_whole else f"{value:#.3g}"
    return text.replace("inf", "\N{INFINITY}").replace("-", "\N{MINUS SIGN}").replace("nan", "")


class Words:
    """The user's `labels` come first, then a method's own label, then the name itself."""

    def __init__(self, manifest: Manifest, labels: Mapping[str, str] | None = None) -> None:
        self._labels = dict(labels or {})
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
        return self._labels.get(name, plain.replace("_", " ").replace(".", " "))

    def heading(self, name: str, usual: str | None = None) -> str:
        """With a capital, unless it is a symbol such as n."""
        text = self.name(name, usual)
        is_word = text[:3].isalpha() and len(text) > 3 and text not in self._labels.values()
        return text[0].upper() + text[1:] if is_word else text

    def value(self, key: str, value: object) -> str:
        text = f"{value:.10g}" if isinstance(value, float) else str(value)
        own = {"method": self._methods.get(text, text), "scenario": text.replace("_", " ")}
        return self._labels.get(text, own.get(key, text))

    def setting(self, key: str, value: object) -> str:
        text = self.value(key, value)
        stands_alone = key in ("method", "scenario") or value in self._labels
        return text if stands_alone else f"{self.name(key)} = {text}"
