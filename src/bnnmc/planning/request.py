"""What a planner is given: a table that has been read, and settings that have been checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bnnmc.data.columns import Columns
from bnnmc.data.dataset import Dataset
from bnnmc.families.noise import Noise
from bnnmc.families.outcome import Outcome
from bnnmc.inference.samplers.sampler import Sampler
from bnnmc.model.priors import Prior


@dataclass(frozen=True)
class Problem:
    columns: Columns
    rows: Dataset  # in cells
    target_names: list[str] | None
    flat: bool  # y had one axis
    n_classes: int = 0  # for regression
    ranks: tuple[int, ...] = ()  # of the classes, if they are ordered


@dataclass(frozen=True)
class Roles:
    """The positions of the columns that the user named."""

    time: int | None = None
    finds_time: bool = False  # if none is named
    groups: tuple[int, ...] = ()
    treatments: tuple[int, ...] = ()
    exposure: int | None = None
    trials: int | None = None
    entry: int | None = None

    @property
    def named(self) -> list[int]:
        single = self.time, self.exposure, self.trials, self.entry
        return [*self.groups, *self.treatments, *(j for j in single if j is not None)]

    @property
    def has_counts(self) -> bool:
        return self.exposure is not None or self.trials is not None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for "auto"."""

    hidden: tuple[int, ...] | None
    activation: str
    dtype: str
    prior: Prior
    sampler: Sampler
    standardize: bool
    has_standard_inputs: bool
    signs: Mapping[int, int]  # of the monotone columns
    n_chains: int
    n_warmup: int | None
    n_draws: int | None
    thin: int
    effort: float
    outcomes: list[Outcome | None] = field(default_factory=list)  # for each real target
    noise: Noise | None = None
    roles: Roles = Roles()
    for_exact_method: bool = False  # evidence, a grid, importance sampling or the like

    @property
    def obstacles(self) -> list[str]:
        """What "auto" needs and lacks: the other settings are for the paper's network alone."""
        needed = {
            "the default prior": self.prior._takes_auto,
            # Further features, a linear path or a transformation would escape them.
            "looser constraints": not self.shapes_response,
            "the default sampler": self.sampler._takes_auto,
            "standardize=True": self.standardize,
        }
        return [name for name, is_there in needed.items() if not is_there]

    @property
    def why_plain(self) -> str | None:
        """Why "auto" must leave the targets and the rows' weights as they are, if it must."""
        if self.obstacles:
            return f"choosing it needs {' and '.join(self.obstacles)}"
        return "exact methods are for the paper's model" if self.for_exact_method else None

    @property
    def shapes_response(self) -> bool:
        return any(constraint._shapes_response for constraint in self.prior.constraints)
