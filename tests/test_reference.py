"""Every case in every JSON file under reference/lasso, selective and conformal.

A module in reference_checks/ runs the cases of one family through the public array functions. It
defines CHECKS, which maps a case's `method` to a function of the case. Dropping in a file adds
tests, and a case whose method has no check fails.
"""

import importlib
import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def with_infinities(value):
    if isinstance(value, dict):
        return {key: with_infinities(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_infinities(item) for item in value]
    return float(value) if value in ("inf", "-inf") else value


def cases_in(path):
    content = with_infinities(json.loads(path.read_text()))
    for case in content.get("cases", [content]):
        # The worked example and the long runs have no `method`; they go by their file's name.
        case = {"method": path.stem, "path": path, **case}
        yield pytest.param(case, id=f"{path.parent.name}/{case.get('id', path.stem)}")


CASES = [
    case
    for folder in ("lasso", "selective", "conformal")
    for path in sorted((HERE / "reference" / folder).glob("*.json"))
    for case in cases_in(path)
]
CHECKS = {
    method: check
    for path in sorted((HERE / "reference_checks").glob("*.py"))
    for method, check in importlib.import_module(f"reference_checks.{path.stem}").CHECKS.items()
}


@pytest.mark.parametrize("case", CASES)
def test_reference_case(case):
    CHECKS[case["method"]](case)
