"""A perceptron's passes, and the prior of its weights."""
