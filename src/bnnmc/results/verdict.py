"""The one answer to "can this fit be trusted?", which Python, `cv` and the report all give."""

from dataclasses import dataclass

from bnnmc.results.tables import Number, PrintsAsTable, Table

SHOWN_LEVELS = 0.5, 0.9


@dataclass(frozen=True, repr=False)
class Verdict(PrintsAsTable):
    """Whether a fit can be trusted, and if not, why.

    Attributes
    ----------
    problems : list of str
        For each reason not to trust the fit, what was found and what to do.
    notes : list of str
        What is worth knowing but no fault, such as rows that were left out.
    skill : dict of float
        For each target, the share of a baseline's log loss that the model saves on unseen rows.
        The baseline ignores the inputs. 1 is perfect, and 0 no gain.
    coverage : dict of dicts of float
        For each target and each level, the share of unseen rows in the central interval. It is
        empty for classes.

    See Also
    --------
    verdict : Makes it, and lists the checks.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 60)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.2)
    >>> model = bnnmc.BNNRegressor(2, n_chains=2, random_state=0).fit(X[::2], y[::2])
    >>> bnnmc.verdict(model, X[1::2], y[1::2] + 1).trusted
    False
    """

    problems: list[str]
    notes: list[str]
    skill: dict[str, float]
    coverage: dict[str, dict[float, float]]

    @property
    def trusted(self) -> bool:
        """Whether there are no `problems`."""
        return not self.problems

    @property
    def headline(self) -> str:
        """The same in words."""
        return "This fit can be trusted" if self.trusted else "Use this fit with care"

    @property
    def findings(self) -> list[str]:
        """The `problems`, or a sentence on what passed; then the `notes`."""
        passed = "The sampling passed its checks, and so did the predictions of unseen rows."
        return [*(self.problems or [passed]), *self.notes]

    def summary(self) -> Table:
        """The headline, each target's skill and coverage, and the findings.

        Returns
        -------
        Table

        Examples
        --------
        >>> print(bnnmc.Verdict(["Too few rows."], [], {"grade": 0.4}, {}).summary())
        Use this fit with care
               skill
        grade   0.40
        Too few rows.
        """
        levels = SHOWN_LEVELS if self.coverage else ()
        header = ["", "skill", *(f"{level:.0%} intervals hold" for level in levels)]
        rows = [
            [
                name,
                Number(skill, "{:.2f}"),
                *(Number(self.coverage[name][q], "{:.0%}") for q in levels),
            ]
            for name, skill in self.skill.items()
        ]
        return Table.of(self.headline, header, rows, self.findings)
