"""Tails and interval ends against 80-digit arithmetic."""

import mpmath as mp
import numpy as np
import pytest

from simstudy.methods import selective
from simstudy.methods.selective.truncated import Truncated

INF = np.inf


def law(pieces):
    return Truncated(np.zeros(1), np.ones(1), np.array([pieces], float))


def exact_tails(pieces, mean):
    def mass(low, high):
        low, high = mp.mpf(low) - mean, mp.mpf(high) - mean
        return mp.ncdf(-low) - mp.ncdf(-high) if low > 0 else mp.ncdf(high) - mp.ncdf(low)

    with mp.workdps(80):
        below = sum(mass(low, min(high, 0)) for low, high in pieces if low < 0)
        above = sum(mass(max(low, 0), high) for low, high in pieces if high > 0)
        return float(below / (below + above)), float(above / (below + above))


def random_pieces(rng):
    below, above = (np.cumsum(10 ** rng.uniform(-10, 3, rng.choice([1, 3, 5]))) for _ in range(2))
    ends = np.r_[-below[::-1], above]
    ends[[0, -1]] = np.where(rng.random(2) < 0.5, [-INF, INF], ends[[0, -1]])
    return ends.reshape(-1, 2).tolist()


@pytest.mark.parametrize("mean", [-1e6, -40, -25.01, -3, 0, 0.01, 24.99, 35, 40, 1e6])
@pytest.mark.parametrize(
    "pieces",
    [
        [(-INF, INF)],
        [(-1e-6, INF)],
        [(-0.01, 0.02)],
        [(-0.029, 0.031)],
        [(-1e-12, 1e-13)],
        [(-INF, -4), (-0.05, INF)],
    ],
)
def test_both_tails_have_full_relative_precision(pieces, mean):
    found = law(pieces).cdf(np.array([mean]))[0], law(pieces).sf(np.array([mean]))[0]
    np.testing.assert_allclose(found, exact_tails(pieces, mean), rtol=1e-10, atol=1e-305)


@pytest.mark.parametrize("alpha", [1e-8, 0.1, 0.99])
def test_interval_ends_bracket_the_exact_roots(alpha):
    rng = np.random.default_rng(3)
    for _ in range(60):
        pieces = random_pieces(rng)
        (lower,), (upper,) = law(pieces).interval(alpha)
        for end, side, outward in ((lower, 1, -1), (upper, 0, 1)):
            step = outward * 1e-7 * max(1, abs(end))
            beyond, within = (exact_tails(pieces, end + move)[side] for move in (step, -step))
            assert beyond <= alpha / 2 * (1 + 1e-10) and within >= alpha / 2 * (1 - 1e-10)


def test_the_lemma_gives_the_winner_the_runner_up_as_its_limit():
    z = np.array([2.5, 1.9, -0.3])
    A = [[-1, 1, 0], [-1, 0, 1]]
    row = selective.polyhedral_lemma(
        z, A, [0, 0], estimate=[2.5], variance=[1], cross_covariance=[1, 0, 0], alpha=0.1
    ).iloc[0]
    np.testing.assert_allclose(row.truncation, [(1.9, INF)])
    np.testing.assert_allclose(row.p_one_sided, float(mp.ncdf(-2.5) / mp.ncdf(-1.9)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"b": [0.0]}, "not in the event"),
        ({"b": [1.0]}, "exactly on its truncation limit"),
        ({"variance": [0.0]}, "variance must be positive"),
        ({"cross_covariance": [1.0, 2.0]}, "2 rows where 1"),
        ({"D": [np.nan]}, "finite"),
    ],
)
def test_the_lemma_names_what_is_wrong(change, message):
    given = {"D": [1], "A": [[1]], "b": [2], "estimate": [1], "variance": [1]}
    with pytest.raises(ValueError, match=message):
        selective.polyhedral_lemma(**given | {"cross_covariance": [1]} | change, alpha=0.1)


def test_only_one_sided_truncation_explodes_at_the_threshold():
    z = [2 + 1e-6, 2, -3, 0.5]
    one, two = (selective.file_drawer(z, threshold=2, sides=sides, alpha=0.1) for sides in (1, 2))
    assert one.variable.tolist() == [0] and two.variable.tolist() == [0, 2]
    np.testing.assert_allclose(one.lower, np.log(0.05) / 1e-6, rtol=1e-5)
    assert (two.upper - two.lower < 5).all()
    np.testing.assert_allclose(two.p_two_sided[1], float(mp.ncdf(-3) / mp.ncdf(-2)))
    assert selective.file_drawer(np.zeros(3, int), alpha=0.1).empty
