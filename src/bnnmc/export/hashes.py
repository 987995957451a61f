"""The hashes behind a prediction's random values, to the bit: of a label, and of a draw's key."""

import math

import numpy as np

from bnnmc._core.network.lookups import NORMALS
from bnnmc.data.checks import Floats
from bnnmc.data.columns.category import HASH_BYTES
from bnnmc.export.control import Arrays, loop
from bnnmc.export.tensor import Array, matches, take

# ONNX cannot read a string's characters, so each bit of each is a test by a regular expression.
MOST_CHARACTERS, ASCII_BITS = 48, 7
PRINTABLE = range(ord(" "), ord("~") + 1)

# BLAKE2b (RFC 7693): its first state, and the order of the message's words in each round.
IV = np.array([math.isqrt(p << 128) % 2**64 for p in (2, 3, 5, 7, 11, 13, 17, 19)], np.uint64)
SIGMA = (
    "0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d "
    "2c6a0b834d75fe19 c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0 "
    "0123456789abcdef ea489fd61c02b753"
)
BLOCK_WORDS = 16


def hashed_normals(salts: Floats, keys: Array) -> Array:
    """(draw, key), as `hashed_normal` in _core/network/lookups.pyx gives them."""
    salted = _scrambled(keys.view(np.uint64)) + salts.view(np.uint64)[:, None]
    return take(NORMALS, _scrambled(salted) >> 64 - int(math.log2(len(NORMALS))))


def _scrambled(x: Array) -> Array:
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def characters(texts: Array) -> Array:
    """(text, place): the codes of printable ASCII texts, padded with 0."""
    sets = [
        "".join(rf"\x{code:02x}" for code in PRINTABLE if code >> bit & 1)
        for bit in range(ASCII_BITS)
    ]
    column = texts[:, None]
    bits = [
        matches(column, f"[ -~]{{{k}}}[{own}].*") for k in range(MOST_CHARACTERS) for own in sets
    ]
    return np.hstack(bits).reshape(len(texts), -1, ASCII_BITS) @ 2 ** np.arange(ASCII_BITS)


def digests(codes: Array) -> Array:
    """(text,): `_digest` in data/columns/category.py, of (text, place) `characters`."""
    n, lengths = len(codes), (codes > 0).astype(np.int64).sum(axis=1).astype(np.uint64)
    words = (codes.reshape(n, -1, 8) @ 256 ** np.arange(8)).astype(np.uint64).T
    words = np.concatenate([words, np.zeros((BLOCK_WORDS - len(words), n), np.uint64)])
    order = np.array([int(digit, 16) for digit in SIGMA.replace(" ", "")]).reshape(-1, 4, 2)
    # Each half of a round mixes four columns. These turns make the diagonals columns, and undo it.
    turns = (np.arange(4) + np.outer([1, -1] * (len(order) // 2), [1, 2, 3])[..., None]) % 4

    def half_round(count: Array, a: Array, b: Array, c: Array, d: Array) -> Arrays:
        for k, (first, second) in enumerate([(32, 24), (16, 63)]):
            a = a + b + words[take(order[..., k], count)]
            d = _rotated(d ^ a, first)
            c = c + d
            b = _rotated(b ^ c, second)
        return True, a, *(own[take(turns[:, k], count)] for k, own in enumerate([b, c, d]))

    state = np.tile(np.tile(IV, 2)[:, None], n)
    state[0] ^= np.uint64(0x01010000 + HASH_BYTES)
    state[14] = ~state[14]  # the only block is the last
    a, b, c, d = state.reshape(4, 4, n)
    a, _, c, _ = loop(half_round, [a, b, c, d ^ lengths * (np.arange(4) == 0)[:, None]], len(order))
    places = np.arange(HASH_BYTES, dtype=np.uint64)
    found = ((state[0] ^ a[0] ^ c[0])[:, None] >> 8 * places) & 255
    return (found @ 256 ** places[::-1]).astype(np.int64)


def _rotated(x: Array, bits: int) -> Array:
    return (x >> bits) | (x << 64 - bits)
