"""Small studies whose numbers are known, with awkward labels, tails and failures."""

from statistics import NormalDist

import numpy as np
import pytest
from scipy.special import ndtr

import simstudy

AWKWARD = ["=1+1", "_x & <b>y</b>", "$a_b$ 5% \\{#"]


def sample(rng, n=20, spread=1.0, law="normal"):
    draws = rng.normal(size=n) if law == "normal" else rng.laplace(size=n)
    return simstudy.Draw(data=spread * draws, truth=0.0)


def wald(factor):
    def method(data, alpha):
        mean, se = data.mean(), data.std(ddof=1) / len(data) ** 0.5
        half = factor * NormalDist().inv_cdf(1 - alpha / 2) * se
        return simstudy.Intervals(
            mean - half, mean + half, estimate=mean, se=se, pivot=lambda t: ndtr((mean - t) / se)
        )

    return method


def unbounded(data, alpha):
    half = np.inf if data[0] > 0.5 else 1 / data[1] ** 6
    return simstudy.Intervals(-half, half)


def broken(data, alpha):
    raise ValueError("<script>alert(1)</script>")


def run(methods, **settings):
    return simstudy.run(sample, methods, workers=1, report=False, **settings)


@pytest.fixture(scope="session")
def single():
    methods = {"wald": wald(1), "double": wald(2), "unbounded": unbounded, "broken": broken}
    return run(methods, replications=200)


@pytest.fixture(scope="session")
def swept():
    grid = {"n": [10, 40, 160, 640], "spread": [1.0, 2.0], "law": ["normal", "laplace"]}
    return run({"wald": wald(1), "double": wald(2)}, grid=grid, replications=40)


@pytest.fixture(scope="session")
def crowded():
    methods = {f"a method with the number {k}": wald(1 + k / 10) for k in range(10)}
    return run(methods, grid={"n": [10, 20, 30]}, replications=20)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    methods = {name: wald(1 + k) for k, name in enumerate(AWKWARD)} | {"broken": broken}
    run(methods, replications=30, output=folder, about="{{ 6 * 7 }} <i>about</i>")
    return folder, AWKWARD


@pytest.fixture(scope="session")
def predicted():
    settings = {"replications": 300, "alpha": 0.1, "workers": 1, "scenario.n": 100}
    return simstudy.run("heteroscedastic", ["split"], **settings)
