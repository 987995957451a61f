from bnnmc._core.samplers.transition import Transition
from bnnmc._core.targets.target import Target

class Descent(Transition):
    def __init__(self, target: Target, steps: int) -> None: ...
