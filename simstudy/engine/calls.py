"""A job's scenario and methods, ready to be called on one replication or on a batch."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Protocol

from numpy.random import Generator

from simstudy.answers.base import Answer
from simstudy.answers.intervals import Estimates
from simstudy.answers.pvalues import PValues
from simstudy.config.plan import Call, build
from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import freeze
from simstudy.contracts.streams import prepare_streams, shared_seed_of, stream

KNOWN = "known_"


class Drawer(Protocol):
    def __call__(self, seed: int, *size: int) -> tuple[Draw, bool]:
        """The draw, and whether its data are now read-only. A batched scenario takes a size."""


class Answerer(Protocol):
    def __call__(self, draw: Draw, frozen: bool, seed: int, rng: Generator | None = None) -> Answer:
        """`rng` stands in for the method's own stream."""


def prepare_scenario(call: Call, study_seed: int) -> Drawer:
    function = functools.partial(call.function, **build(call.parameters))
    wants_design, stream_of = "design_rng" in call.supplied, prepare_streams("data")

    def draw_data(seed: int, *size: int) -> tuple[Draw, bool]:
        if wants_design:
            draw = function(stream_of(seed), *size, design_rng=stream(study_seed, "design"))
        else:
            draw = function(stream_of(seed), *size)
        if not isinstance(draw, Draw):
            raise TypeError(
                f"a scenario must return simstudy.Draw(data, truth), not {type(draw).__name__}"
            )
        return draw, freeze(draw.data)

    return draw_data


def role_of(method: Call) -> str:
    return f"method/{method.name}"


def prepare_method(call: Call, alpha: float) -> Answerer:
    level = {name: alpha for name, source in call.supplied.items() if source == "alpha"}
    function: Callable[..., Answer] = functools.partial(
        call.function, **level, **build(call.parameters)
    )
    wants_rng, wants_seed = "rng" in call.supplied, "shared_seed" in call.supplied
    asked = [(name, name.removeprefix(KNOWN)) for name in call.supplied if name.startswith(KNOWN)]
    stream_of = prepare_streams(role_of(call))

    def call_method(draw: Draw, frozen: bool, seed: int, rng: Generator | None = None) -> Answer:
        supplied: dict[str, Any] = {}
        if asked and (known := draw.known):
            for parameter, name in asked:
                if name in known:
                    supplied[parameter] = known[name]
            freeze(*supplied.values())
        if wants_rng:
            supplied["rng"] = rng or stream_of(seed)
        if wants_seed:
            supplied["shared_seed"] = shared_seed_of(seed)
        answer = function(draw.data if frozen else copy.deepcopy(draw.data), **supplied)
        if Answer not in type(answer).__mro__:
            raise TypeError(
                "a method must return an answer such as simstudy.Intervals(lower, upper), "
                f"not {type(answer).__name__}"
            )
        if not level and _needs_level(answer):
            raise TypeError(
                "this answer is judged at the study's level, so its method must take `alpha`"
            )
        return answer

    return call_method


def _needs_level(answer: Answer) -> bool:
    if isinstance(answer, PValues):
        return answer.rejected is not None
    return not isinstance(answer, Estimates)
