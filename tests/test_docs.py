"""The documented examples run.

On each page, in order and in a folder with docs/*.csv: a `python` or `yaml` block whose first line
is a comment with a file name is saved under that name, any other `python` block is run, and the
`simstudy` lines of an `sh` block are run.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from in_process import run_command, working_in

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|yaml|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# ([\w/]+\.(?:py|yaml))\b")


def blocks_of(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def run_script(text, folder):
    (folder / "page.py").write_text(text, encoding="utf-8")
    with working_in(folder), matplotlib.rc_context():
        sys.path.insert(0, str(folder))
        try:
            runpy.run_path(str(folder / "page.py"), run_name="__main__")
        finally:
            plt.close("all")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks_of(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    folder, script = tmp_path, []
    for table in (ROOT / "docs").glob("*.csv"):
        shutil.copy(table, folder)
    for language, text in blocks_of(page):
        if named := FILE_NAME.match(text):
            (folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (folder / named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            # The worked examples fit thousands of models, and a few show that they run.
            is_long = page.name == "examples.md"
            script.append(re.sub(r"replications=\d+", "replications=20", text) if is_long else text)
        elif language == "sh":
            for program, *words in filter(None, (shlex.split(s, True) for s in text.splitlines())):
                if program == "cd":
                    folder = folder / words[0]
                elif program == "simstudy":
                    done = run_command(*words, folder=folder)
                    assert done.returncode == 0, done.stdout + done.stderr
    # A page's Python blocks are one script, as they would be cells of one notebook.
    run_script("\n".join(script), folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_catalogue_is_that_of_the_registry():
    generator = runpy.run_path(str(ROOT / "docs/catalogue.py"))
    current = generator["PAGE"].read_text(encoding="utf-8")
    assert current == generator["page"](), "run `python docs/catalogue.py`"
