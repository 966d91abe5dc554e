"""Tables of results, with errors in brackets and as many digits as the errors support."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from simstudy.analysis.rounding import plain, with_error
from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures.keys import SWEPT
from simstudy.figures.options import Names, validate
from simstudy.figures.view import View, number_groups
from simstudy.figures.words import Label, format_signed, mark_label
from simstudy.report.formats import Column, as_markdown, as_spreadsheet
from simstudy.report.latex import as_latex

SUFFIXES = {"latex": "tex", "markdown": "md", "csv": "csv"}
WRITERS: dict[str, Callable[[list[Column]], str]] = {
    "latex": as_latex,
    "markdown": as_markdown,
    "csv": as_spreadsheet,
}
ESTIMATION = ["bias", "empirical_se", "model_se", "mse"]
DIFFERENCES = {
    "coverage_difference": "coverage difference",
    "length_ratio_median": "median length ratio",
    "length_ratio_low": "its 95% interval from",
    "length_ratio_high": "to",
    "fdr_difference": "FDR difference",
    "rejection_rate_difference": "difference in rejection rate",
    "power_difference": "power difference",
    "relative_precision_pct": "gain in precision, %",
}
# Stands for the measures among the keys of `columns`.
MEASURE = "measure"
Digits = Annotated[int, Field(ge=0, le=15)]


class Shape(BaseModel):
    """The options of `table` that plots do not have."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    measures: Annotated[Names, Field(min_length=1)] | None = None
    columns: Names = []
    digits: Digits | dict[str, Digits] = {}
    errors: bool = True
    # Whether a measure has the same decimals throughout, where its errors allow that.
    is_even: bool = False


def table(
    results: Analysis,
    format: Literal["latex", "markdown", "csv"] = "markdown",
    *,
    measures: str | Sequence[str] | None = None,
    columns: str | Sequence[str] = (),
    methods: str | Sequence[str] | None = None,
    where: Mapping[str, object] | None = None,
    labels: Mapping[str, Label] | None = None,
    reference: str | None = None,
    digits: int | Mapping[str, int] | None = None,
    errors: bool = True,
) -> str:
    """Write the summary as a table for a paper.

    If any replication behind the table failed, a count of failures is added to the measures.

    Parameters
    ----------
    results : Results
        From `run`, `load` or `from_table`.
    format : {"markdown", "latex", "csv"}
        LaTeX is a ``tabular`` with aligned decimal points, which needs the booktabs package.
    measures : str or list of str, optional
        Columns of ``results.summary``. By default they suit the kind of answer.
    columns : str or list of str, optional
        Keys to spread across the page. With ``"method"`` each measure heads a column for every
        method. ``["method", "measure"]`` has each method head its measures instead. By default
        every cell and method has a line.
    methods : str or list of str, optional
        The methods to show.
    where : dict, optional
        The cells or parameters to show, as in ``{"n": [100, 400]}``.
    labels : dict, optional
        New words for methods, keys, values and measures. `Math` marks mathematics.
    reference : str, optional
        A method. The table then holds the others' paired differences from it, and `measures` are
        columns of ``results.compare()``.
    digits : int or dict, optional
        Decimal places, for all measures or by measure. By default they follow the Monte Carlo
        errors, of which one or two digits are shown.
    errors : bool
        Whether each value is followed by its Monte Carlo standard error, in brackets.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd, simstudy
    >>> made = pd.DataFrame({"method": [*"aabb"], "estimate": [1, 2, 2, 4], "truth": 1})
    >>> print(table(simstudy.from_table(made), measures="bias", columns="method", digits=1))
    | Bias: a | Bias: b |
    | --: | --: |
    | 0.5 (0.5) | 2.0 (1.0) |
    <BLANKLINE>
    """
    require_known("table format", format, among=WRITERS)
    own = {"measures": measures, "columns": columns, "digits": digits, "errors": errors}
    own["is_even"] = format == "latex" or bool(columns)
    shape = validate(Shape, {name: value for name, value in own.items() if value is not None})
    chosen = {"methods": methods, "where": where or {}, "labels": labels or {}}
    view = View.of(results, chosen, shape.measures or ())
    if reference is None:
        found = summary_columns(view, shape)
    else:
        found = difference_columns(view, reference, shape)
    view.check_labels(DIFFERENCES)
    return WRITERS[format](found)


def headline_measures(results: Analysis) -> list[str]:
    """Summary columns: those that suit the answers, and any that the study's own figures plot."""
    summary, figures = results.summary, results.manifest.figures
    present = [name for name, column in summary.items() if column.notna().any()]
    guarantees = summary["guarantee"].dropna().unique() if "guarantee" in present else []
    own = [str(entry.get("measure")) for entry in figures if entry.get("plot") == "measure"]
    own += [search.question.measure or ""] if (search := results.manifest.search) else []
    # One-sided bounds are all infinitely long, so the study's own measure takes their place.
    has_lengths = (summary["infinite_share"] < 1).any() or not set(own) & set(present)
    names = ["coverage", *(text.partition(" ")[2] for text in guarantees)]
    # The rejection rate of one test is its size on null rows and its power on the others.
    names = [name for name in names if name != results.column("size")]
    names += [results.column("rejection_rate")]
    names += ["length_median"] if has_lengths else []
    names += ["fdr", "power"] if "fdr" in present else []
    names += ESTIMATION if "coverage" not in present else ["bias"] * ("empirical_se" in present)
    names += [*own, *results.added_measures]
    names += ["infinite_share"] if has_lengths and (summary["infinite_share"] > 0).any() else []
    return [name for name in name_measures(results, names) if name in present]


def name_measures(results: Analysis, names: list[str]) -> list[str]:
    """Their columns in the summary, where a swept key has taken the name of one."""
    keys = results.summary.loc[:, :"alpha"].columns
    return list(dict.fromkeys(results.column(name) if name in keys else name for name in names))


def summary_columns(view: View, shape: Shape | None = None) -> list[Column]:
    shape, rows = shape or Shape(), view.rows
    if "guarantee" in rows:
        # A method without a guarantee is only held to its bound.
        is_exact = rows["guarantee"].astype(str).str.startswith("exact")
        rows = rows.assign(guarantee_lower=rows["guarantee_lower"].where(is_exact))
    names = shape.measures or _choose_measures(view, is_wide=bool(shape.columns))
    return _Table(view, rows, shape).lay_out(names)


def difference_columns(view: View, reference: str, shape: Shape | None = None) -> list[Column]:
    shape, rows = shape or Shape(), view.results.compare(reference)
    rows = rows[rows.index.isin(view.rows.index)]
    if rows.empty:
        raise StudyError(f"there is no method to compare with '{reference}'")
    summary, stored = view.results.summary, view.results.stored_rows
    # By cell, since a reference that always failed has no row for any parameter.
    failed = {
        row.cell: count
        for row, count in zip(stored, summary["failed"], strict=True)
        if row.method == reference
    }
    partners = view.results.partners(reference)
    bases = np.array(
        [
            summary["failed"][partners[at]] if at in partners else failed.get(stored[at].cell, 0)
            for at in rows.index
        ]
    )
    rows = rows.assign(failed=summary["failed"], failed_in_reference=bases)
    names = shape.measures or [n for n in DIFFERENCES if n in rows and rows[n].notna().any()]
    names = [*names, "failed_in_reference"] if bases.any() else names
    return _Table(view, rows, shape).lay_out(names)


def format_number(value: float, error: float | None = None, digits: int | None = None) -> str:
    """As in 0.5930 (0.0025)."""
    if digits is not None:
        texts = [
            _fix_decimals(number, digits)
            for number in (value, math.nan if error is None else error)
        ]
    else:
        texts = [plain(value), ""] if error is None else list(with_error(value, error))
    text = f"{texts[0]} ({texts[1]})" if all(texts) else texts[0]
    text = text.replace("inf", "\N{INFINITY}")
    return "\N{MINUS SIGN}" + text[1:] if text.startswith("-") else text


def _fix_decimals(number: float, digits: int) -> str:
    return "" if math.isnan(number) else f"{number:z.{digits}f}"


@dataclass(frozen=True)
class _Table:
    """`rows` has the measures, under the index that the view's rows have."""

    view: View
    rows: pd.DataFrame
    shape: Shape

    def lay_out(self, names: list[str]) -> list[Column]:
        view, rows = self.view, self.rows
        by_measure = self.shape.digits if isinstance(self.shape.digits, dict) else {}
        require_known("measure", *names, *by_measure, among=rows)
        names = list(dict.fromkeys([*names, "failed"] if rows["failed"].any() else names))
        left_out = view.results.column("left_out")
        if left_out in rows and left_out not in names and rows[left_out].any():
            names.append(left_out)
        keys = view.rows.loc[rows.index, list(view.keys.columns.values())]
        # The level is a setting of the cell, so it comes before the parameter and the method.
        ordered = sorted(keys, key=lambda key: (key == "method", key == "parameter"))
        # What a search has found is shown even if every row agrees.
        found_keys = [key for key in keys if key.startswith(SWEPT) and view.results.manifest.search]
        always = ["method", *found_keys]
        down = [key for key in ordered if key in always or keys[key].nunique(dropna=False) > 1]
        across = [key if key == MEASURE else view.keys.column(key) for key in self.shape.columns]
        across = list(dict.fromkeys(across if MEASURE in across else [MEASURE, *across]))
        down = [key for key in down if key not in across]
        places = pd.Series(number_groups(keys, down), rows.index)
        lines = places.drop_duplicates().sort_values()
        firsts = keys.loc[lines.index]
        found = [self._write_key(firsts[key]) for key in down]
        spread = [key for key in across if key != MEASURE]
        groups = [part.index for _, part in keys.groupby(number_groups(keys, spread))]
        decimals = {name: self._choose_decimals(name) for name in names}
        entries = [(name, group) for name in names for group in groups]
        for name, group in self._sort_entries(entries, across):
            own = rows.loc[group]
            if name in ("failed", left_out) and not own[name].any():
                continue
            # A method of another kind, such as a test among intervals, lacks the measure.
            if own[name].isna().all() and rows[name].notna().any() and _has_answers(view, group):
                continue
            column = self._write_measure(own, name, decimals[name])
            cells = pd.Series(column.cells, places[group]).reindex(lines, fill_value="")
            *above, heading = [
                column.heading
                if key == MEASURE
                else view.words.setting(key, keys.at[group[0], key])
                for key in across
            ]
            found.append(replace(column, heading=heading, cells=list(cells), groups=tuple(above)))
        return found

    def _sort_entries(
        self, entries: list[tuple[str, pd.Index]], across: list[str]
    ) -> list[tuple[str, pd.Index]]:
        """By the outermost heading first."""
        heads = self.view.rows.loc[[group[0] for _, group in entries]]
        heads = heads.assign(**{MEASURE: [name for name, _ in entries]})
        order = np.argsort(number_groups(heads, across))
        return [entries[at] for at in order]

    def _write_key(self, values: pd.Series) -> Column:
        words, key = self.view.words, str(values.name)
        cells = [words.value(key, value) for value in values]
        is_number = values.dtype.kind in "iuf" and cells == list(map(format_signed, values))
        cells = ["" if is_number and cell == "nan" else cell for cell in cells]
        return Column(words.heading(key), cells, is_number, is_key=True)

    def _choose_decimals(self, name: str) -> int | None:
        """Those asked for, or the fewest that show two digits of some error and one of each."""
        digits, values = self.shape.digits, self.rows[name]
        asked = digits.get(name) if isinstance(digits, dict) else digits
        if asked is not None or values.dtype.kind != "f" or not self.shape.is_even:
            return asked
        # A measure without an error keeps about three digits of its own.
        errors = self.rows.get(f"{name}_se", values.abs() / 10)
        errors = errors[np.isfinite(errors) & (errors > 1e-12 * values.abs())]
        if errors.empty:
            return None
        fewest, most = (1 - math.floor(math.log10(error)) for error in (errors.max(), errors.min()))
        return max(fewest, most - 1) if most - 2 <= fewest and 0 <= fewest < 7 else None

    def _write_measure(self, rows: pd.DataFrame, name: str, decimals: int | None) -> Column:
        heading, values = self.view.words.heading(name, DIFFERENCES.get(name)), rows[name]
        if values.dtype.kind in "iu":
            return Column(heading, list(map(str, values)), True)
        if values.dtype.kind != "f":
            return Column(heading, [mark_label(v) if isinstance(v, str) else "" for v in values])
        errors = rows.get(f"{name}_se", [None] * len(rows))
        cells = [format_number(*pair, decimals) for pair in zip(values, errors, strict=True)]
        return Column(
            heading, cells if self.shape.errors else [c.partition(" ")[0] for c in cells], True
        )


def _has_answers(view: View, rows: pd.Index) -> bool:
    return bool((view.rows.loc[rows, "failed"] < view.rows.loc[rows, "replications"]).all())


def _choose_measures(view: View, *, is_wide: bool) -> list[str]:
    """A table with methods across the page has room for two measures and no words."""
    rows = view.rows
    measures = [name for name in headline_measures(view.results) if rows[name].notna().any()]
    if is_wide:
        return measures[:2]
    names = ["replications"] if rows["replications"].nunique() > 1 else []
    names += measures
    bound = rows.reindex(columns=["guarantee_lower"])["guarantee_lower"]
    if bound.between(1e-9, 1 - rows["alpha"] - 1e-9).any():
        names += ["guarantee_lower"]
    names += [name for name in ("empty", "failed", "left_out") if name in rows and rows[name].any()]
    words = ["verdict", "pivot_verdict", view.results.column("remark")]
    return names + [name for name in words if rows[name].fillna("").astype(bool).any()]
