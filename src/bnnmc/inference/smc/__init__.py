"""Sequential Monte Carlo: tempered populations, and the evidence that they give."""
