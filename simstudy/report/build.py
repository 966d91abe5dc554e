"""Writing a report."""

from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.errors import StudyError
from simstudy.report.figures import report_figures
from simstudy.store.files import Folder

if TYPE_CHECKING:
    from simstudy.results import Results


def write_report(results: "Results", output: str | Path | None = None) -> Path:
    path = results.path if output is None else Path(output).expanduser()
    if path is None:
        raise StudyError("these results are in memory; give report() a folder to write to")
    folder = Folder(path)
    for figure in report_figures(results)[0]:
        for suffix, content in figure.files.items():
            folder.write(f"figures/{figure.name}.{suffix}", content)
    folder.write("report.html", notebook_html(results).encode())
    return path / "report.html"


def notebook_html(results: "Results") -> str:
    return results.summary.to_html()
