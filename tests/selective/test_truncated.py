"""Tails and interval ends against 80-digit arithmetic."""

import mpmath as mp
import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.stats import norm, t

from simstudy.methods import selective
from simstudy.methods.selective.truncated import Carved, Truncated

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


def exact_t_tails(pieces, mean, df, bound=INF):
    """Each limit is mapped to the t variable that it stands for, which is then cut at `bound`."""

    def mapped(offset):
        q = 1 - offset * (2 * z + offset) / df if abs(offset) < INF else 0
        tau = (z + offset) / mp.sqrt(q) if q > 0 else mp.sign(z + offset) * mp.inf
        return min(max(tau, -bound), bound)

    def beyond(tau):
        tail = mp.betainc(mp.mpf(df) / 2, 0.5, 0, df / (df + tau**2), regularized=True) / 2
        return tail if tau > 0 else 1 - tail

    def mass(low, high):
        low, high = mapped(mp.mpf(low)), mapped(mp.mpf(high))
        return beyond(low) - beyond(high) if low > 0 else beyond(-high) - beyond(-low)

    with mp.workdps(80):
        z = -mp.mpf(mean)
        below = sum(mass(low, min(high, 0)) for low, high in pieces if low < 0)
        above = sum(mass(max(low, 0), high) for low, high in pieces if high > 0)
        return float(below / (below + above)), float(above / (below + above))


@pytest.mark.parametrize("df", [0.5, 1, 2, 7, 450])
def test_the_truncated_t_has_full_relative_precision(df):
    rng = np.random.default_rng(23)
    for mean in [-1e5, -30, -3, -0.4, 0, 1.5, 2.9, 3.1, 12, 1e5]:
        for pieces in [[(-INF, INF)], [(-INF, -4), (-0.05, INF)], random_pieces(rng)]:
            own = law(pieces)._replace(df=df)
            found = own.cdf(np.array([mean]))[0], own.sf(np.array([mean]))[0]
            np.testing.assert_allclose(found, exact_t_tails(pieces, mean, df), 1e-8, 1e-300)


@pytest.mark.parametrize(("df", "bound"), [(1, INF), (5, INF), (80, INF), (5, 6.0), (80, 4.0)])
def test_the_ends_of_t_and_hybrid_intervals_bracket_the_exact_roots(df, bound):
    rng = np.random.default_rng(24)
    for _ in range(10):
        pieces = random_pieces(rng)
        (lower,), (upper,) = law(pieces)._replace(df=df, bound=bound).interval(0.1)
        assert -bound <= lower < upper <= bound
        for end, side, outward in ((lower, 1, -1), (upper, 0, 1)):
            step = outward * 1e-7 * max(1, abs(end))
            beyond, within = (
                exact_t_tails(pieces, mean, df, bound)[side]
                if abs(mean) < bound
                else float(mean * outward < 0)
                for mean in (end + step, end - step)
            )
            assert beyond <= 0.05 + 1e-10 and within >= 0.05 - 1e-10


@pytest.mark.parametrize("share", [0.05, 0.8, 0.99])
@pytest.mark.parametrize("pieces", [[(0.3, INF)], [(-INF, -2.5), (-0.2, 0.1), (1, INF)]])
def test_carved_tails_are_integrals_over_the_estimate_itself(pieces, share):
    """Its density is normal, times the chance that the copy then falls in the truncation set."""
    root, rest = np.sqrt(share), np.sqrt(1 - share)

    def integrate(x, mean):
        low, high = (np.array(pieces).T[:, :, None] - root * x) / rest
        chance = np.where(low > 0, norm.sf(low) - norm.sf(high), norm.cdf(high) - norm.cdf(low))
        return simpson(norm.pdf(x - mean) * chance.sum(axis=0), x=x)

    carved = Carved(np.zeros(1), np.ones(1), np.array([pieces], float), share, INF)
    for mean in [-15, -4, -0.5, 0, 2, 15]:
        below, above = (integrate(np.linspace(*ends, 30_001), mean) for ends in [(-30, 0), (0, 30)])
        found = carved.cdf(np.array([mean]))[0], carved.sf(np.array([mean]))[0]
        np.testing.assert_allclose(found, np.array([below, above]) / (below + above), rtol=1e-6)


def test_carving_without_a_limit_is_a_t_test_far_into_the_tail():
    carved = Carved(np.array([60.0]), np.ones(1), np.array([[(-INF, INF)]]), 0.8, 1.0)
    np.testing.assert_allclose(carved.sf(np.zeros(1)), t.sf(60, 1), rtol=1e-6)
    np.testing.assert_allclose(carved.interval(0.001)[1], 60 + t.isf(0.0005, 1), rtol=1e-6)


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
