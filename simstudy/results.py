"""The results of a study: their analysis, and what can be done with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.analysis.study import Analysis
from simstudy.config.plan import Plan
from simstudy.store.files import Files, Folder
from simstudy.store.manifest import Manifest, read_manifest
from simstudy.store.spreadsheet import as_csv

if TYPE_CHECKING:
    from simstudy.engine.replay import Replay


def load(path: str | Path) -> "Results":
    """Open a results folder. Nothing in it is run, so it may be someone else's."""
    folder = Folder(Path(path).expanduser())
    return Results(folder, read_manifest(folder, path), folder.path)


class Results(Analysis):
    """An `Analysis` that can also be replayed, saved and reported."""

    def __init__(
        self, files: Files, manifest: Manifest, path: Path | None, plan: Plan | None = None
    ) -> None:
        super().__init__(files, manifest, path)
        self._plan = plan

    def replay(self, row: int, replication: int, config_dirs: Sequence[str] = ()) -> "Replay":
        """Run one replication again in this process, and return its data, truth and answer.

        Errors are raised. For results from `load`, this imports and runs the functions that the
        folder names.
        """
        from simstudy.engine.replay import replay_arm, restore_arm

        if self._plan is not None:
            return replay_arm(self._plan.rows[self.origins[row]].arm, replication)
        stored = self.manifest.rows[self.origins[row]]
        arm = restore_arm(stored, self.manifest.lineages[stored.method], config_dirs)
        return replay_arm(arm, replication)

    def save_summary(self) -> None:
        self._store.files.write("summary.csv", as_csv(self.summary))

    def report(self, output: str | Path | None = None) -> Path:
        """Write figures, tables and report.html, by default into the results folder."""
        from simstudy.report.build import write_report

        return write_report(self, output)

    def _repr_html_(self) -> str:
        from simstudy.report.build import notebook_html

        return notebook_html(self)
