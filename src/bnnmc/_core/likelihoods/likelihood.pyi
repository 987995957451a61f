from bnnmc._core.network.perceptron import Network

class Likelihood:
    network: Network
    n_parameters: int
