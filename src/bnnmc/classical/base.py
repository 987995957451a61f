"""What the models with hidden variables share as scikit-learn transformers."""

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bnnmc.storage.saveable import Saveable


class Transformer(Saveable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Its `transform` gives each row's hidden variables."""


class DensityModel(Transformer):
    """Its `score_samples` gives each row's log-probability."""

    def score(self, X: ArrayLike, y: ArrayLike | None = None) -> float:
        """The mean log-probability of a row: the mean of `score_samples`.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            The inputs.
        y : None
            Ignored.

        Returns
        -------
        float

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(50, 3))
        >>> round(bnnmc.PPCA(1).fit(X).score(X))
        -4
        """
        return float(self.score_samples(X).mean())
