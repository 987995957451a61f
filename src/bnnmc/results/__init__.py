"""What a fit gives back: draws, predictive distributions, diagnostics and summary tables."""
