"""Draws from a distribution, with their statistics, diagnostics and summary."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bnnmc.data.checks import Floats
from bnnmc.inference.mcmc.run import Run
from bnnmc.results.diagnostics import LARGEST_RHAT, Diagnostics, rhat_and_ess
from bnnmc.results.problems import sampler_problems
from bnnmc.results.tables import PrintsAsTable, Table, rows_left

if TYPE_CHECKING:
    from arviz import InferenceData
    from xarray import DataTree

MOST_SUMMARY_ROWS = 30


class Posterior(PrintsAsTable):
    """Draws from a distribution: an estimator's `posterior_`, or what `sample` returns.

    See Also
    --------
    Diagnostics : Whether the chains can be trusted.
    plot.trace, plot.histogram, plot.pairs : Draw its quantities.

    Notes
    -----
    A network's `draws` has those of these entries that its model uses.

    - `hidden_weights`, `hidden_biases`, `hidden2_weights` and so on, `output_weights` and
      `output_biases` are (from, to) matrices and vectors in the user's units. Two classes have one
      output, the log-odds. Under a transformation, steps, an inclusive bound or a mixture they give
      a latent value, and reading the last two warns of that.
    - `linear_weights` is the (input, output) matrix that is added to the outputs.
    - `feature_weights` are the first layer's rows for further features, in the order of `inputs_`,
      and `level_effects` are the effects that are looked up. `hidden_weights` has a row for each
      number and level, or 3 for a column of over 200 levels.
    - `noise_cov` and `noise_sd` are in the targets' units, without `y_err`, and averaged over the
      training rows where they vary.
    - `dispersion` is, with an exposure, a count's sd beyond Poisson's over its mean; and with
      trials, one over the root of the concentration. `cutpoints` part ordered classes, in log-odds.
    - `log_sd_weights`, `log_sd_biases`, `mixture_weights`, `mixture_biases` and `mixture_scales`
      belong to the outputs that shape the noise.
    - `input_scale`, `input_scales`, `feature_scales`, `linear_scale`, `linear_scales`,
      `hidden_scales`, `bias_scales`, `output_scales`, `cutoff` and `noise_cutoff` are the prior's
      scales.

    `stats` has `accept_rate`, `log_likelihood`, `divergences`, and `n_steps`, the proposals or
    leapfrog steps behind a draw.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
    >>> posterior = bnnmc.BNNRegressor(1, n_chains=2, n_draws=50).fit(X, y).posterior_
    >>> posterior.draws["noise_sd"].shape
    (2, 50, 1)
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._states = run.draws[:, : run.n_complete]

    @cached_property
    def draws(self) -> dict[str, Floats]:
        """Arrays of shape (chain, draw, ...), by name. Those of `sample` are under "x"."""
        return {"x": self._states}

    @cached_property
    def stats(self) -> dict[str, Floats]:
        """What the sampler did at each draw: arrays of shape (chain, draw), by name."""
        return self._run.named_stats()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Whether the chains can be trusted."""
        # Both subclasses override this. It serves older pickles of `sample`'s results.
        problems = sampler_problems(self.stats, self._run.thin)
        rhat = np.nan_to_num(rhat_and_ess(self._states)[0], nan=1)
        if rhat.max() > LARGEST_RHAT:
            problems.append(
                f"The chains disagree on x[{rhat.argmax()}] (R-hat {rhat.max():.2f}): raise "
                "n_warmup and n_draws, or look for several modes."
            )
        monitored = {"x": self._states, "log_likelihood": self.stats["log_likelihood"]}
        return Diagnostics(monitored, self.stats, problems)

    def summary(self) -> Table:
        """The quantities that mean something, and whether the chains can be trusted.

        Returns
        -------
        Table

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> posterior = bnnmc.BNNRegressor(1, n_chains=2, n_draws=50).fit(X, y).posterior_
        >>> "noise sd" in posterior.summary().to_frame().index
        True
        """
        quantities = list(self._summarized().items())
        rows = []
        for name, values in quantities[:MOST_SUMMARY_ROWS]:
            rhat, ess = (float(figure[0]) for figure in rhat_and_ess(values))
            ends = np.quantile(values, [0.05, 0.95])
            rows.append((name, values.mean(), values.std(), *ends, round(rhat, 2), np.round(ess)))
        notes = rows_left(len(quantities) - len(rows))
        header = "", "mean", "sd", "5%", "95%", "R-hat", "ESS"
        n_chains, n_draws = self._states.shape[:2]
        title = f"{self._subject()}: {n_chains} chains of {n_draws} draws"
        notes += [*self._notes(), self.diagnostics._activity() + ".", *self.diagnostics._verdict()]
        return Table.of(title, header, rows, notes)

    def to_arviz(self) -> "InferenceData | DataTree":
        """The draws and their statistics, for ArviZ, which must be installed.

        Rows without a target or a weight are left out. The others keep their numbers.

        Returns
        -------
        InferenceData under ArviZ 0.x, or DataTree under 1.x

        Notes
        -----
        A network's has each row's log-likelihood for `loo`, and observed and replicated targets for
        `plot_ppc`. Those are `y`, or `y_observed` for several outputs. Classes are numbered as in
        `classes_`, and replicates are never censored.

        Examples
        --------
        >>> X, y = [[0], [1], [2], [3]], [0.1, 0.8, 2.2, 2.9]
        >>> posterior = bnnmc.BNNRegressor(1, n_chains=2, n_draws=50).fit(X, y).posterior_
        >>> posterior.to_arviz().posterior["noise_sd"].shape
        (2, 50, 1)
        """
        try:
            import arviz
            from arviz_base import from_dict
        except ImportError as error:
            raise ImportError("to_arviz needs ArviZ: pip install arviz arviz-base") from error
        stats = self.stats
        sample_stats = {
            "acceptance_rate": stats["accept_rate"],
            "n_steps": stats["n_steps"],
            "diverging": stats["divergences"] > 0,
            "total_log_likelihood": stats["log_likelihood"],
        }
        groups: dict[str, Mapping[str, ArrayLike]] = {
            "posterior": self.draws,
            "sample_stats": sample_stats,
        }
        tree = from_dict(groups | self._groups(), coords=self._coordinates())
        return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree

    def _subject(self) -> str:
        return "Posterior"

    def _summarized(self) -> dict[str, Floats]:
        return {f"x[{i}]": self._states[..., i] for i in range(self._states.shape[2])}

    def _notes(self) -> list[str]:
        return []

    def _coordinates(self) -> dict[str, ArrayLike]:
        """The labels along the axes of `_groups`."""
        return {}

    def _groups(self) -> dict[str, dict[str, Floats]]:
        """Further groups for ArviZ."""
        return {}
