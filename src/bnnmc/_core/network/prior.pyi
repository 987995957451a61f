from collections.abc import Sequence

DISTANT_BOUND: float

class Prior:
    n_weights: int
    n_scales: int
    def __init__(
        self,
        n_weights: int,
        groups: Sequence[tuple[int, int, int, int, bool, float, float, float]],
        scales: Sequence[tuple[int, float, float]],
    ) -> None: ...
