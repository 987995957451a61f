"""Chooses the vector kernels at import: the widest available, or those that BNNMC_SIMD names."""

import os


cdef extern from "simd/kernels.h":
    const InstructionSet* bnn_supported(int index)


def supported():
    """The instruction sets that this processor runs, slowest first."""
    names = []
    while bnn_supported(len(names)) != NULL:
        names.append(bnn_supported(len(names)).name.decode())
    return names


def in_use():
    return active.name.decode()


def use(name):
    """Switch the instruction set, while nothing is running."""
    global active, arrays
    names = supported()
    if name not in names:
        raise ValueError(f"BNNMC_SIMD is {name!r}, but this processor runs {', '.join(names)}")
    active = bnn_supported(names.index(name))
    arrays = active.array


cdef const TileKernels* tile_kernels(str dtype) except NULL:
    if dtype == "float32":
        return active.float32
    if dtype == "float64":
        return active.float64
    raise ValueError(f"dtype must be 'float32' or 'float64', not {dtype!r}")


use(os.environ.get("BNNMC_SIMD", "").strip().lower() or supported().pop())
