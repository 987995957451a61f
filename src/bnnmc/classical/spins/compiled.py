"""A spin system in the core's format, which makes its chains and finds its temperature range."""

import numpy as np
from numpy.random import SeedSequence
from scipy import sparse

from bnnmc._core.base.buffers import StopFlag
from bnnmc._core.base.random import RandomStream
from bnnmc._core.classical.spins import Couplings, SpinChain
from bnnmc.classical.spins.schedules import cooling_range, uphill
from bnnmc.classical.spins.states import Matrix, as_dense
from bnnmc.data.checks import Floats

SPARSE_SHARE = 0.15  # with more nonzero couplings than this fraction, dense rows are quicker
PROBED_FLIPS, MOST_PROBES = 500, 20  # enough for a low quantile of the climbs out of minima
MELTING_RISE = (
    5  # largest rise / hot temperature: even the costliest flip then passes once in 150 tries
)
ROUNDING = 1e-12  # relative to a spin's largest local field; a smaller rise is rounding error


class CompiledSystem:
    """The chains' energies leave out `offset`, the constant from the couplings' diagonal."""

    def __init__(self, couplings: Matrix, fields: Floats) -> None:
        with np.errstate(over="ignore"):
            self._strongest_pulls = abs(couplings).sum(axis=1) + np.abs(fields)
            if np.isinf(4 * self._strongest_pulls.sum()):
                raise ValueError("couplings and fields are so large that the energy overflows")
        diagonal = couplings.diagonal()
        self.n_spins, self.offset = len(fields), -float(diagonal.sum()) / 2
        if diagonal.any():
            couplings = couplings - sparse.diags_array(diagonal)
        if (couplings != 0).sum() > SPARSE_SHARE * self.n_spins**2:
            self._core = Couplings(fields, np.ascontiguousarray(as_dense(couplings)))
        else:
            rows = sparse.csr_array(couplings)
            self._core = Couplings(fields, rows.data, rows.indptr, rows.indices)

    def chain(
        self, seed: SeedSequence, stop: StopFlag, start: Floats | None = None, gibbs: bool = False
    ) -> SpinChain:
        """A chain at `start`, or at a random state."""
        chain = SpinChain(self._core, RandomStream(seed), gibbs, stop)
        chain.start_at(np.zeros(self.n_spins) if start is None else start)
        return chain

    def cooling_range(self) -> tuple[float, float]:
        """Temperatures that melt and freeze the system, from flips at random states and minima."""
        largest, climbs = 0.0, []
        # A fixed seed makes the range a property of the system.
        chain = self.chain(SeedSequence(0), StopFlag())
        for _ in range(min(1 + PROBED_FLIPS // self.n_spins, MOST_PROBES)):
            largest = max(largest, float(np.abs(chain.rises).max()))
            chain.descend()
            climbs.append(uphill(chain.rises, ROUNDING * self._strongest_pulls))
            chain.start_at(np.zeros(self.n_spins))
        return cooling_range(largest / MELTING_RISE, np.concatenate(climbs))
