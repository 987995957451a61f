"""Large arrays as text, which `unpack` in arrays.js reads."""

import base64
from typing import Literal

import numpy as np


def packed(values: np.ndarray, dtype: Literal["f4", "f2", "bits"] = "f4") -> dict[str, str]:
    flat = np.packbits(values, bitorder="little") if dtype == "bits" else values.astype(f"<{dtype}")
    return {"dtype": dtype, "base64": base64.b64encode(flat.tobytes()).decode()}
