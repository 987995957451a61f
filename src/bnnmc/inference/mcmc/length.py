"""How long a run is to be, and the rule by which it may stop sooner."""

from dataclasses import asdict, dataclass

from bnnmc.data.settings import check_count, check_positive
from bnnmc.data.stored import Saved
from bnnmc.inference.mcmc.run import MAX_CHAINS, MAX_WARMUP, Run


@dataclass(frozen=True)
class Stopping:
    """A run ends once its Monte Carlo error is small enough, or its work is spent."""

    check_every: int  # draws
    enough_error: float  # as a share of a prediction's sd
    budget: float  # in trajectories of `full_steps`
    full_steps: int
    other_updates: float  # what the rest of an iteration costs, in such trajectories

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_count(name, value) if isinstance(value, int) else check_positive(name, value)

    def is_met(self, run: Run, error: float) -> bool:
        share = run.named_stats()["n_steps"].mean() / (run.thin * self.full_steps)
        is_spent = run.n_complete * (share + self.other_updates) >= self.budget
        return bool(error < self.enough_error or is_spent)


@dataclass(frozen=True)
class RunLength:
    n_chains: int
    n_warmup: int
    n_draws: int  # for each chain; with a stopping rule, the most
    thin: int
    stopping: Stopping | None = None
    skipped_warmup: int = 0  # by chains that go on from an earlier fit

    def __post_init__(self) -> None:
        check_count("n_chains", self.n_chains, maximum=MAX_CHAINS)
        check_count("n_warmup", self.n_warmup, 0, MAX_WARMUP)
        check_count("n_draws", self.n_draws)
        check_count("thin", self.thin)
        check_count("the skipped warm-up", self.skipped_warmup, 0, self.n_warmup)

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved) -> "RunLength":
        stopping: Saved = {"stopping": saved["stopping"] and Stopping(**saved["stopping"])}
        return cls(**saved | stopping)
