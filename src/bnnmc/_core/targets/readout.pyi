from bnnmc._core.likelihoods.elliptical import PlainNoise

class Readout:
    def __init__(self, noise: PlainNoise, least_squares: bool) -> None: ...
