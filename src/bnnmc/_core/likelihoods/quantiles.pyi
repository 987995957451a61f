from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]

def normal_quantiles(
    levels: _Floats, groups: Sequence[tuple[_Floats, _Floats, _Floats, _Floats]]
) -> _Floats: ...
