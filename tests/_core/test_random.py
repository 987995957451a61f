import numpy as np
import pytest
from scipy import stats

from bnnmc._core.base.random import RandomStream


def stream(seed=0):
    return RandomStream(np.random.SeedSequence(seed))


def test_normals_are_independent_standard_normals(instruction_set):
    z = stream().normal(2**21)
    assert stats.kstest(z, "norm").pvalue > 1e-6
    assert stats.binomtest(int((abs(z) > 4).sum()), z.size, 2 * stats.norm.sf(4)).pvalue > 1e-6
    for lag in (1, 8, 16, 32):  # 16 apart are the two halves of a Box-Muller pair
        for values in (z, z**2):
            assert abs(np.corrcoef(values[lag:], values[:-lag])[0, 1]) < 5 / np.sqrt(z.size)


def test_uniforms_are_uniform(instruction_set):
    assert stats.kstest(stream().uniform(2**20), "uniform").pvalue > 1e-6


def test_bits_are_those_of_xoshiro256_plus_plus(instruction_set):
    def rotate(x, by):
        return (x << by) | (x >> (64 - by))

    s = np.random.SeedSequence(0).generate_state(32, np.uint64).reshape(4, 8)
    expected = []
    for _ in range(8):
        expected.extend(rotate(s[0] + s[3], 23) + s[0])
        shifted = s[1] << 17
        s[2] ^= s[0]
        s[3] ^= s[1]
        s[1] ^= s[2]
        s[0] ^= s[3]
        s[2] ^= shifted
        s[3] = rotate(s[3], 45)
    assert np.array_equal(stream().uniform(64)[::-1], ((np.array(expected) >> 12) + 0.5) / 2**52)


def test_a_restored_stream_goes_on_alike():
    first, second = stream(1), stream(2)
    first.normal(77), first.uniform(5)
    second.state = first.state
    assert np.array_equal(first.normal(1000), second.normal(1000))
    assert np.array_equal(first.uniform(1000), second.uniform(1000))


def test_a_damaged_state_is_refused():
    state = stream().state
    state[-1] = 10**6
    for damaged in (state, np.zeros_like(state), state[:-1]):
        with pytest.raises(ValueError, match=r"damaged|values"):
            stream().state = damaged
