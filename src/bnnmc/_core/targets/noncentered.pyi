from bnnmc._core.targets.posterior import NetworkTarget
from bnnmc._core.targets.target import Target

class NoncenteredTarget(Target):
    centered: NetworkTarget
    def __init__(self, centered: NetworkTarget, anchor_sd: float) -> None: ...
