"""Every public name has a full docstring and a place in the reference, and its examples run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from in_process import working_in
from numpydoc.docscrape import NumpyDocString

import simstudy
from simstudy.config.options import Options
from simstudy.figures.options import Layout

ROOT = Path(__file__).parents[1]
FAMILIES = sorted(stub.parent.name for stub in ROOT.glob("methods/*/__init__.pyi"))
MODULES = ["simstudy", "simstudy.plot", "simstudy.testing"]
MODULES += [f"simstudy.methods.{family}" for family in FAMILIES]


def exports_of(module):
    found = importlib.import_module(module)
    members = {name: getattr(found, name) for name in found.__all__}
    return {name: member for name, member in members.items() if callable(member)}


def members_of(module):
    members = exports_of(module)
    if module == "simstudy":
        of_results = inspect.getmembers(simstudy.Results)
        members |= {f"Results.{name}": each for name, each in of_results if name[0] != "_"}
    return members


def names_in(section):
    return {name.strip(" *") for entry in section for name in entry.name.split(",")}


def gaps_in(member):
    sections = NumpyDocString(inspect.getdoc(member) or "")
    needed = ["Summary"]
    if callable(member):
        needed.append("Examples")
    # A class that lists attributes is returned to users, and they do not make it themselves.
    if callable(member) and not sections["Attributes"] and member is not simstudy.StudyError:
        signature = inspect.signature(member)
        if len(str(signature)) > 600:
            yield "has a signature too long to read"
        if wrong := (signature.parameters.keys() - {"self"}) ^ names_in(sections["Parameters"]):
            yield f"has Parameters that disagree with its signature on {sorted(wrong)}"
        if inspect.isfunction(member) and signature.return_annotation not in (None, "None"):
            needed.append("Returns")
    yield from (f"lacks {section}" for section in needed if not any(sections[section]))


@pytest.mark.parametrize("module", MODULES)
def test_docstrings_are_complete(module):
    members = members_of(module).items()
    assert [f"{name} {gap}" for name, member in members for gap in gaps_in(member)] == []


@pytest.mark.parametrize("module", MODULES)
def test_examples_give_what_they_show(module, tmp_path):
    # The reference says that its examples take these imports for granted, and no others.
    imported = {"np": np, "pd": pd, "simstudy": simstudy} | exports_of(module)
    runner, failures = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    for name, member in members_of(module).items():
        text = inspect.getdoc(member) or ""
        assert "+SKIP" not in text, name
        folder = tmp_path / f"{name}-{name.islower()}"
        folder.mkdir()
        with working_in(folder):
            test = doctest.DocTestParser().get_doctest(text, dict(imported), name, None, None)
            runner.run(test, out=failures.append)
    assert not failures, "".join(failures)


def test_help_shows_the_options_that_a_signature_gathers():
    def options_of(function):
        return names_in(NumpyDocString(inspect.getdoc(function))["Other Parameters"])

    assert options_of(simstudy.plot.coverage) == Layout.model_fields.keys()
    of_run = Options.model_fields.keys() - {"output", "dry_run"} | {"alpha", "seed"}
    assert options_of(simstudy.run) == of_run


def test_the_reference_lists_every_public_name():
    listed = set()
    for page in ROOT.glob("docs/reference*.rst"):
        for part in page.read_text(encoding="utf-8").split(".. currentmodule:: ")[1:]:
            names = re.findall(r"^   (\w+)$", part, re.MULTILINE)
            listed |= {(part.split()[0], name) for name in names}
    assert listed == {(module, name) for module in MODULES for name in exports_of(module)}
