"""What the fingerprint of a study covers."""

from pathlib import Path

import pytest

from simstudy.api import registry_of
from simstudy.config.planner import make_plan
from simstudy.config.request import make_request
from simstudy.engine.identity import modules
from simstudy.engine.identity.arms import ArmFactory


def code_of(**study):
    modules._files_digest.cache_clear()
    registry = registry_of(None)
    return make_plan(make_request(study, registry), registry, ArmFactory()).rows[0].arm.code


@pytest.mark.parametrize("file", ["answers/tallies.py", "common/ranks.py", "streams.py"])
def test_an_edit_of_simstudy_is_seen(file, monkeypatch):
    study = {"scenario": "linear_prediction", "methods": ["split"]}
    before, read = code_of(**study), Path.read_bytes
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda path: read(path) + b"0" * path.match(file))
        assert code_of(**study) != before
    assert code_of(**study) == before


def test_a_scoring_file_that_moved_is_an_error(monkeypatch):
    monkeypatch.setattr(modules, "SCORING", (*modules.SCORING, "moved.py"))
    with pytest.raises(FileNotFoundError, match=r"moved\.py"):
        code_of(scenario="linear_prediction", methods=["split"])
