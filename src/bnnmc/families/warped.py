"""Correlated Gaussian noise on warped targets, which keeps the output layer conjugate."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from bnnmc._core.likelihoods.likelihood import Likelihood
from bnnmc._core.network.perceptron import Network
from bnnmc.data.checks import Floats
from bnnmc.data.rows import Rows
from bnnmc.data.scaling import Scaling
from bnnmc.data.stored import Saved
from bnnmc.families.boxes import box_probability
from bnnmc.families.covariance import CovariancePrior
from bnnmc.families.elliptical import Elliptical
from bnnmc.families.latent import LatentMixture
from bnnmc.families.linked import Linked
from bnnmc.families.parts import Parts
from bnnmc.families.regression import Draws, Shape

# A warp lowers a correlation. By how much is worked out from this many terms of Mehler's series,
# with this many Gauss-Hermite nodes, for at most this many draws.
MEHLER_TERMS, MEHLER_NODES, MEHLER_DRAWS = 8, 20, 32


@dataclass
class WarpedGaussian(Linked):
    """Every training value is exact."""

    kind = "warped"
    noise: CovariancePrior = field()  # required, unlike a family's in general

    @cached_property
    def _latent(self) -> Elliptical:
        return Elliptical(Scaling.identity(self.n_targets), self.noise)

    def is_conjugate(self, rows: Rows) -> bool:
        return self._latent.is_conjugate(rows)

    def core(self, network: Network, rows: Rows) -> Likelihood:
        if rows.censored is None or not rows.censored.any():
            return self._latent.core(network, rows)
        if self.n_targets > 1:
            raise ValueError("this model's outputs have correlated noise, so none can be censored")
        # One normal has the same parameters in both families.
        return LatentMixture.of(self.targets, self.links, False, Shape(), np.ones(1)).core(
            network, rows
        )

    def unpack(self, parameters: Floats) -> Floats:
        return self._latent.unpack(parameters)

    def to_saved(self) -> Saved:
        return super().to_saved() | {"noise": self.noise.to_saved()}

    @classmethod
    def from_saved(cls, saved: Saved, rows: Rows) -> Self:
        noise = CovariancePrior.from_saved(saved["noise"], rows.y.shape[1])
        return cls(*cls._shared_from_saved(saved, rows), noise)

    def _parts(self, outputs: Floats, parameters: Floats, target: int) -> Parts:
        sds = np.sqrt(parameters[:, target, target, None, None])
        return Parts(outputs[:, target, None], sds, np.ones((1, 1, 1)))

    def _normals(self, draws: Draws, rng: np.random.Generator) -> Floats:
        roots = np.linalg.cholesky(self._latent_correlations(draws).transpose(0, 3, 1, 2))
        return (roots @ super()._normals(draws, rng).transpose(0, 2, 1)[..., None])[
            ..., 0
        ].transpose(0, 2, 1)

    def _latent_probability(
        self, draws: Draws, bounded: dict[int, tuple[Parts, Floats, Floats]]
    ) -> Floats:
        if self._is_sliced(draws):
            return super()._latent_probability(draws, bounded)
        each = [(np.array(ends) - parts.means) / parts.sds for parts, *ends in bounded.values()]
        start, end = np.stack(each, axis=2).swapaxes(0, 1)
        correlations = self._latent_correlations(draws)[:, list(bounded)][:, :, list(bounded)]
        return box_probability(start, end, correlations, draws.shares)

    def _latent_correlations(self, draws: Draws) -> Floats:
        """(draw, target, target, row or 1), with any known errors added."""
        diagonal = np.eye(self.n_targets)[None, :, :, None]
        if self._is_sliced(draws):
            return diagonal
        cov = draws.parameters[..., None]
        if draws.errors is not None:
            units = self.targets.scale / [link.warp.slopes.max() for link in self.links]
            cov = cov + diagonal * ((draws.errors * units) ** 2).T
        sds = np.sqrt(np.einsum("diir->dir", cov))
        return cov / sds[:, None] / sds[:, :, None]

    def _correlations(self, draws: Draws) -> Floats:
        latent = self._latent_correlations(draws)
        if self.n_targets == 1 or self._is_sliced(draws) or all(k.is_linear for k in self.links):
            return latent
        some = draws.picked(slice(None, None, -(-len(latent) // MEHLER_DRAWS)))
        nodes, weights = special.roots_hermitenorm(MEHLER_NODES)
        orders = np.arange(1, MEHLER_TERMS + 1)[:, None]
        basis = (
            special.eval_hermitenorm(orders, nodes) * weights / np.sqrt(special.factorial(orders))
        )
        terms = []
        for k, unit in enumerate(self.targets.scale):
            link, parts = self._view(some, k)
            values = link.values(parts.means + parts.sds * nodes[:, None]) / unit
            found = np.einsum("on,dnr->or", basis, values - values[:, [MEHLER_NODES // 2]])
            terms.append(found / np.maximum(np.linalg.norm(found, axis=0), np.finfo(float).tiny))
        products = np.einsum("ior,jor->oijr", terms, terms)
        found = np.zeros(())
        for product in products[::-1]:
            found = (found + product) * latent
        return found
