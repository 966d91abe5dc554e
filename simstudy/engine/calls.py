"""A job's scenario and methods, ready to be called on one replication."""

import copy
import functools
from collections.abc import Callable
from typing import Any

from simstudy.answers.base import Answer
from simstudy.answers.intervals import Estimates
from simstudy.config.plan import Call, build
from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import freeze
from simstudy.contracts.streams import stream

KNOWN = "known_"


def scenario_caller(call: Call, study_seed: int) -> Callable[[int], tuple[Draw, bool]]:
    """A function from a replication's seed to its draw, and whether the data are now read-only."""
    function = functools.partial(call.function, **build(call.parameters))
    wants_design = "design_rng" in call.supplied

    def drawn(seed: int) -> tuple[Draw, bool]:
        if wants_design:
            draw = function(stream(seed, "data"), design_rng=stream(study_seed, "design"))
        else:
            draw = function(stream(seed, "data"))
        if not isinstance(draw, Draw):
            raise TypeError(
                f"a scenario must return simstudy.Draw(data, truth), not {type(draw).__name__}"
            )
        return draw, freeze(draw.data)

    return drawn


def method_caller(call: Call, alpha: float) -> Callable[[Draw, bool, int], Any]:
    """A function from a draw, whether its data are read-only, and the seed to the answer."""
    level = {name: alpha for name, source in call.supplied.items() if source == "alpha"}
    function = functools.partial(call.function, **level, **build(call.parameters))
    wants_rng, wants_seed = "rng" in call.supplied, "shared_seed" in call.supplied
    asked = [(name, name.removeprefix(KNOWN)) for name in call.supplied if name.startswith(KNOWN)]
    role = f"method/{call.name}"

    def answered(draw: Draw, frozen: bool, seed: int) -> Any:
        supplied: dict[str, Any] = {}
        if wants_rng:
            supplied["rng"] = stream(seed, role)
        if wants_seed:
            supplied["shared_seed"] = seed
        if asked and (known := draw.known):
            for parameter, name in asked:
                if name in known:
                    supplied[parameter] = value = known[name]
                    freeze(value)
        answer = function(draw.data if frozen else copy.deepcopy(draw.data), **supplied)
        if Answer not in type(answer).__mro__:
            raise TypeError(
                "a method must return an answer such as simstudy.Intervals(lower, upper), "
                f"not {type(answer).__name__}"
            )
        if not level and not isinstance(answer, Estimates):
            raise TypeError(
                "this answer is judged at the study's level, so its method must take `alpha`"
            )
        return answer

    return answered
