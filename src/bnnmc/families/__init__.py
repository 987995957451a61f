"""How targets follow from outputs: a distribution, a transformation, and what was observed."""
