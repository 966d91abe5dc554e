"""What gets installed, and which way imports go."""

import ast
import importlib.metadata
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INSTALLS_AS = {
    "simstudy": "simstudy",
    "conf": "simstudy/conf",
    "methods": "simstudy/methods",
    "scenarios": "simstudy/scenarios",
}


def test_the_wheel_holds_every_file_and_nothing_at_the_top_level(tmp_path):
    source = tmp_path / "source"
    for folder in INSTALLS_AS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    expected = {
        f"{installed}/{path.relative_to(source / folder).as_posix()}"
        for folder, installed in INSTALLS_AS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    names = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist()
    assert {name for name in names if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("folder", ["simstudy", "methods", "scenarios"])
def test_no_folder_imports_methods_or_scenarios_by_name(folder):
    forbidden = ("simstudy.methods", "simstudy.scenarios", "methods", "scenarios")
    found = [
        f"{path}:{node.lineno}"
        for path in (ROOT / folder).rglob("*.py")
        if path.parent.name != "lectures"  # The one part of the core that may name a family.
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if (isinstance(node, ast.Import) and node.names[0].name.startswith(forbidden))
        or (
            isinstance(node, ast.ImportFrom)
            and not node.level
            and node.module.startswith(forbidden)
        )
    ]
    assert found == []


def test_every_library_that_is_imported_is_declared():
    def canonical(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    for_users = [each for name in extras.keys() - {"dev", "bench"} for each in extras[name]]
    declared = set(map(canonical, project["dependencies"] + for_users))
    imported = {
        name.partition(".")[0]
        for folder in INSTALLS_AS
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    }
    providers = importlib.metadata.packages_distributions()
    undeclared = [
        name
        for name in imported - sys.stdlib_module_names - {"simstudy"}
        if declared.isdisjoint(map(canonical, providers.get(name, [name])))
    ]
    assert undeclared == []


def test_list_loads_no_numerical_library():
    script = (
        "import sys; from simstudy.cli import main; main(['list']);"
        "sys.exit(', '.join({'numpy', 'hydra', 'pandas'} & set(sys.modules)) or None)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
