"""Base classes of the models with hidden variables, as scikit-learn transformers."""

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from bnnmc.storage.saveable import Saveable


class Transformer(Saveable, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A model whose `transform` gives each row's hidden variables."""


class DensityModel(Transformer):
    """A model whose `score_samples` gives each row's log-probability."""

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
