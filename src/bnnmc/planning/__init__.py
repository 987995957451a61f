"""Every automatic choice of a fit, made once and recorded in a `Plan`, and the defaults it uses."""
