"""Every packaged name can be planned and run, also those that no study uses."""

import functools

import pytest

from simstudy.config.binding import Binder
from simstudy.config.catalogue import Catalogue
from simstudy.config.registry import Registry
from simstudy.engine.job import Job
from simstudy.engine.preflight import inspect_job
from simstudy.engine.replicate import Budget, Replicator

REGISTRY = Registry(Catalogue.find())
METHODS = [*REGISTRY.catalogue.files("methods")]
# The table scenario needs a file, and has tests of its own.
SCENARIOS = [name for name in REGISTRY.catalogue.files("scenario") if name != "table"]


@functools.cache
def replicator(scenario, method):
    binder, entry = Binder(REGISTRY), REGISTRY.entry("scenario", scenario)
    settings = [("", entry.get("_settings_", {}))]
    call = binder.method(method, REGISTRY.entry("methods", method), settings)
    job = Job(binder.scenario(scenario, entry), 0, 0, [(call, 0.1)], True, None)
    return Replicator(job, [0] * 4)


def assert_some_pair_runs(pairs):
    """The type of the data does not say all: a probit target also needs a binary response."""
    errors = []
    for pair in pairs:
        if inspect_job(replicator(*pair), 0, {}, False).refusal is None:
            ((block,),) = replicator(*pair).run(range(1), Budget(0), {}, 0, True).blocks
            if "error" not in block:
                return
            errors.append(block["error"][0])
    pytest.fail(f"no pair runs: {errors}")


@pytest.mark.parametrize("method", METHODS)
def test_a_method_answers_on_a_scenario_that_it_accepts(method):
    assert_some_pair_runs((scenario, method) for scenario in SCENARIOS)
    about = REGISTRY.catalogue.about("methods", method)
    assert {"label", "summary", "guarantee", "assumptions", "source"} <= about.keys()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_scenario_serves_a_method_that_accepts_it(scenario):
    assert_some_pair_runs((scenario, method) for method in METHODS)
