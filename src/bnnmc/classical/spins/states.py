"""Checks of a spin system's couplings and states, and the enumeration of all states."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bnnmc.data.checks import Floats, as_numbers, place, refuse_cells

ENUMERATED_SPINS = 20  # a million states: enumerating is still quicker than estimating
MAX_EXACT_SPINS = 25  # needs 1.3 GB
ASYMMETRY = 1e-6  # of the largest coupling; allows for rounding in float32

Matrix = Any  # a float64 array or a CSR array, which SciPy gives no common type


def as_dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def check_couplings(couplings: ArrayLike | sparse.sparray) -> Matrix:
    """A symmetric copy: a float64 array, or a CSR array if `couplings` is sparse."""
    is_sparse = sparse.issparse(couplings)
    matrix: Matrix = couplings if is_sparse else as_numbers("couplings", couplings)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.shape[0] == 0:
        raise ValueError(f"couplings must be a square matrix, not of shape {matrix.shape}")
    if is_sparse:
        if matrix.dtype.kind == "c":
            raise ValueError("couplings holds complex numbers")
        matrix = sparse.csr_array(matrix, dtype=np.float64, copy=True)
        matrix.check_format()
        if not np.isfinite(matrix.data).all():
            cells = matrix.tocoo()
            first = np.argmin(np.isfinite(cells.data))
            where = place("couplings", (cells.row[first], cells.col[first]))
            raise ValueError(f"{where}: {cells.data[first]} is not allowed")
    asymmetry = abs(matrix - matrix.T)
    if asymmetry.max() == 0:
        return matrix.copy()
    if asymmetry.max() > ASYMMETRY * abs(matrix).max():
        i, j = divmod(int(asymmetry.argmax()), matrix.shape[0])
        raise ValueError(
            f"couplings must be symmetric, but [{i}, {j}] is {matrix[i, j]:g} and [{j}, {i}] is "
            f"{matrix[j, i]:g}: if each pair is given once, pass J + J.T"
        )
    return (matrix / 2 + matrix.T / 2).copy()


def check_spins(name: str, states: ArrayLike, n_spins: int, *, allow_rows: bool = False) -> Floats:
    spins = as_numbers(name, states)
    if spins.shape[-1:] != (n_spins,) or (spins.ndim > 1 and not allow_rows):
        raise ValueError(f"{name} must have {n_spins} spins to a state, not shape {spins.shape}")
    refuse_cells(name, np.abs(spins) != 1, "a spin must be -1 or +1")
    return np.ascontiguousarray(spins)


def numbered_states(numbers: NDArray[np.int64], n_spins: int) -> Floats:
    """Spin i is up if bit i of the state's number is set."""
    return 2.0 * ((numbers[..., None] >> np.arange(n_spins)) & 1) - 1


def all_energies(couplings: Matrix, fields: Floats) -> Floats:
    """The energy of every state, by its number. Each spin doubles the list."""
    if len(fields) > MAX_EXACT_SPINS:
        raise ValueError(
            f"method='exact' takes at most {MAX_EXACT_SPINS} spins, not {len(fields)}: "
            "use method='ais'"
        )
    couplings = as_dense(couplings)
    energies = np.array([-np.trace(couplings) / 2])
    local = fields[:, None]  # the field on each remaining spin, by state of the earlier ones
    for i in range(len(fields)):
        energies = np.concatenate([energies + local[0], energies - local[0]])
        pull = couplings[i + 1 :, i, None]
        local = np.hstack([local[1:] - pull, local[1:] + pull])
    return energies
