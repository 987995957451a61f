"""The latent mixture's kernel where arithmetic is hard: far tails and very narrow intervals."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats

from bnnmc import GaussianNoise, GaussianPrior, Outcome
from bnnmc._core.likelihoods.latent import LatentMixture
from tests._core.models import make_model, with_rows

STARTS = np.array([-300, -30, -6, -1.3, -1e-3, 0, 0.04, 0.7, 4, 12, 2000])
WIDTHS = np.array([2**-16, 2**-7, 2**-6, 0.09375, 0.125, 1, 9, np.inf])


def standard_normal_rows(dtype, start, end):
    """A model whose state makes every row N(bias, 1), with the bias at 0."""
    settings = {"noise": GaussianNoise(1), "prior": GaussianPrior(), "dtype": dtype}
    model = make_model(np.random.default_rng(0), len(start), outcomes=[Outcome()], **settings)
    model = with_rows(
        model, replace(model.rows, fields={"lower": start[:, None], "upper": end[:, None]})
    )
    assert isinstance(model.target().likelihood, LatentMixture)
    return model, np.zeros(model.state_size)


def log_mass_and_mean(start, end):
    """By quadrature, relative to the density at the point nearest zero."""
    near = np.clip(0, start, end)
    reach = 40 / max(1, abs(near))
    ends = max(start, near - reach) - near, min(end, near + reach) - near
    mass, first = (
        integrate.quad(lambda u, k=k: u**k * np.exp(-u * (near + u / 2)), *ends)[0] for k in (0, 1)
    )
    return stats.norm.logpdf(near) + np.log(mass), near + first / mass


@pytest.mark.parametrize(("dtype", "error"), [("float32", 2e-5), ("float64", 1e-8)])
@pytest.mark.parametrize("sign", [1, -1])
def test_masses_and_slopes_of_hard_intervals(instruction_set, dtype, error, sign):
    for start in STARTS:
        for width in WIDTHS:
            ends = sorted(sign * np.array([start, start + width]))
            model, state = standard_normal_rows(dtype, *np.array(ends)[:, None])
            energy, gradient = model.target().energy_and_gradient(state)
            log_mass, mean = log_mass_and_mean(*ends)
            assert -energy == pytest.approx(log_mass, rel=error, abs=error), ends
            assert -gradient[-1] == pytest.approx(mean, rel=error, abs=error), ends


def test_the_core_refuses_what_it_cannot_read():
    model, _ = standard_normal_rows("float64", np.zeros(3), np.ones(3))
    network, zeros = model.target().likelihood.network, np.zeros((3, 1))
    sound = {"lower": zeros, "upper": zeros + 1, "variances": zeros, "row_weights": np.ones(3)}
    sound |= {"n_components": 1, "spreads": np.ones(1), "ceilings": [9], "priors": np.zeros((0, 2))}
    for fault in (
        {"n_components": 4},
        {"n_components": 2},
        {"spreads": np.ones(2)},
        {"lower": zeros[:2]},
        {"lower": zeros + 2},
        {"upper": zeros * np.nan},
        {"variances": zeros - 1},
    ):
        with pytest.raises(ValueError, match=r"cannot describe|do not fit|is empty|values"):
            LatentMixture(network, **sound | fault, gain=1, known_sd=False)
