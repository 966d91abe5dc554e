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


def two_means(rng, n=10, effect=0.0):
    truth = {"dose": effect, "age": 100.0}
    data = rng.normal(list(truth.values()), [1, 50], size=(n, 2))
    return simstudy.Draw(data=data, truth=truth)


def student(data):
    se = data.std(axis=0, ddof=1) / len(data) ** 0.5
    return simstudy.Estimates(data.mean(axis=0), se, df=len(data) - 1, names=["dose", "age"])


def fragile(data):
    """It always fails on fewer than four rows, and on others if the first age is high."""
    if len(data) < 4 or data[0, 1] > 135:
        raise ValueError("no convergence")
    return student(data)


@pytest.fixture(scope="session")
def named():
    grid = {"n": [5, 20], "effect": [0.0, 0.5, 1.0]}
    return simstudy.run(two_means, [student, fragile], grid=grid, replications=120, workers=1)


@pytest.fixture(scope="session")
def hopeless():
    return simstudy.run(
        two_means, [student, fragile], grid={"n": [3, 9]}, replications=20, workers=1
    )


@pytest.fixture(scope="session")
def tested():
    def shifted(rng, n=10, shift=0.0):
        return simstudy.Draw(data=rng.normal(shift * n**0.5), truth=shift)

    def exact(data, alpha):
        return simstudy.PValues(2 * ndtr(-abs(data)), null=0.0)

    def liberal(data, alpha):
        return exact(1.5 * data, alpha)

    grid = {"n": [5, 10, 20, 40], "shift": [0.0, 0.3, 0.6]}
    return simstudy.run(shifted, [exact, liberal], grid=grid, replications=200, workers=1)
