"""One index of many studies: published numbers beside ours, the audit, and the main figures."""

import io
import itertools
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from PIL import Image

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.saving import render
from simstudy.figures.view import View
from simstudy.lectures.worked_example import build_worked_example
from simstudy.report.figures import DrawnFigure, draw_figures
from simstudy.report.formats import Column, render_page
from simstudy.report.published import compare_published, comparison_columns
from simstudy.report.tables import summary_columns
from simstudy.store.files import UNFINISHED, Folder

TITLE = "Two lectures, reproduced"
RUNS = "runs"
MOST_FIGURES, MOST_LINES = 2, 12
# By the package that holds a study's first method.
CHAPTERS = {
    "selective": "Inference after the LASSO",
    "conformal": "Conformal prediction",
    "classification": "Sets of labels",
    "online": "Online prediction",
    "survival": "Survival times",
    "treatment": "Counterfactuals and treatment effects",
    "outliers": "Outlier detection",
    "functional": "Bands for curves",
}
OTHERS, NOT_RUN = "Other studies", "Not run"


@dataclass(frozen=True)
class Entry:
    """A study in the index. One that was not run has only its `about` and a `problem`."""

    study: str
    about: str
    problem: str = ""
    chapter: str = NOT_RUN
    size: str = ""
    findings: list[str] = field(default_factory=list)
    verdicts: Counter[str] = field(default_factory=Counter)
    outcomes: Counter[str] = field(default_factory=Counter)
    tables: list[list[Column]] = field(default_factory=list)
    figures: list[DrawnFigure] = field(default_factory=list)
    has_report: bool = False

    @property
    def audit(self) -> str:
        return "not run" if self.problem else "fails" if self.findings else "passes"


def entry_of(study: str, results: Analysis) -> Entry:
    manifest, summary, found = results.manifest, results.summary, compare_published(results)
    target = str(manifest.rows[0].method_config.get("_target_", ""))
    package = target.removeprefix("simstudy.methods.").partition(".")[0]
    tables = [comparison_columns(found)] if found else []
    if len(summary) <= MOST_LINES:
        tables.append(summary_columns(View.of(results, {})))
    wanted = min(len(manifest.figures), MOST_FIGURES) or 1
    drawn = (each for each in draw_figures(results, ["png"]) if isinstance(each, DrawnFigure))
    names = [study, *(f"{study}-{number}" for number in range(2, wanted + 1))]
    verdicts = summary[["verdict", "pivot_verdict"]].to_numpy().ravel()
    levels = ", ".join(f"{alpha:g}" for alpha in summary["alpha"].unique())
    seed = manifest.rows[0].seed
    return Entry(
        study,
        str(manifest.config.get("about", "")),
        chapter=CHAPTERS.get(package, OTHERS),
        size=f"{summary['replications'].max():,} replications at alpha = {levels} and seed {seed}",
        findings=results.check(),
        verdicts=Counter(verdict for verdict in verdicts if isinstance(verdict, str)),
        outcomes=Counter(each.outcome for each in found),
        tables=tables,
        figures=[replace(each, name=name) for name, each in zip(names, drawn, strict=False)],
        has_report=results.path is not None and (results.path / "report.html").is_file(),
    )


def require_gallery_folder(path: Path) -> None:
    """Refuse a folder that holds anything but an earlier gallery."""
    if path.exists() and not path.is_dir():
        raise StudyError(f"output={path} is a file, not a folder")
    names = {entry.name.removesuffix(UNFINISHED) for entry in path.glob("[!.]*")}
    index = path / "index.md"
    has_index = index.is_file() and index.read_bytes().startswith(f"# {TITLE}\n".encode())
    if not names <= ({RUNS, "index.md", "index.html", "figures"} if has_index else {RUNS}):
        raise StudyError(f"output={path} holds files that are not a gallery's; choose another")


def write_gallery(entries: list[Entry], path: Path) -> Path:
    """Write index.md with its figures/, and a self-contained index.html, whose path is returned."""
    folder, example = Folder(path), build_worked_example()
    order = [*CHAPTERS.values(), OTHERS, NOT_RUN]
    entries = sorted(entries, key=lambda entry: (order.index(entry.chapter), not entry.outcomes))
    images = {"worked_example": render(example.figure, ["png"])["png"]}
    images |= {each.name: each.files["png"] for entry in entries for each in entry.figures}
    images = {name: _reduce_colours(png) for name, png in images.items()}
    values = {
        "title": TITLE,
        "entries": entries,
        "chapters": [(c, [*own]) for c, own in itertools.groupby(entries, lambda e: e.chapter)],
        "outcomes": sum((entry.outcomes for entry in entries), Counter[str]()),
        "example": example.columns,
        "images": images,
        "runs": RUNS,
    }
    for name in ("index.md", "index.html"):
        folder.write(name, render_page(name, "simstudy.lectures", **values).encode())
    folder.remove("figures")
    for name, png in images.items():
        folder.write(f"figures/{name}.png", png)
    return path / "index.html"


def _reduce_colours(png: bytes) -> bytes:
    """A third of the size, for a gallery that is kept in git."""
    buffer = io.BytesIO()
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(buffer, "png", optimize=True)
    return buffer.getvalue()
