"""How long a run is to be, and the rule by which its draws may end sooner."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from bnnmc.data.settings import check_count, check_positive
from bnnmc.data.stored import Saved
from bnnmc.inference.mcmc.run import MAX_CHAINS, MAX_WARMUP, Run
from bnnmc.inference.mcmc.settling import Settling


@dataclass(frozen=True)
class Stopping:
    """A run ends once its Monte Carlo error is small enough, or its work is spent."""

    check_every: int  # draws
    enough_error: float  # as a share of a prediction's sd
    budget: float  # in trajectories of `full_steps`
    full_steps: int
    other_updates: float  # what the rest of an iteration costs, in such trajectories
    cheap_share: float = 0  # with trajectories under this share of that, the chains must also mix

    def __post_init__(self) -> None:
        for name in ("check_every", "full_steps"):
            check_count(name, getattr(self, name))
        for name in ("enough_error", "budget", "other_updates", "cheap_share"):
            check_positive(name, getattr(self, name), or_zero=name == "cheap_share")

    def is_met(self, run: Run, error: float, have_mixed: Callable[[], bool]) -> bool:
        share = run.named_stats()["n_steps"].mean() / (run.thin * self.full_steps)
        spent = run.n_complete * (share + self.other_updates)
        if spent >= self.budget:
            return True
        return bool(error < self.enough_error and (share >= self.cheap_share or have_mixed()))


@dataclass(frozen=True)
class RunLength:
    n_chains: int
    n_warmup: int  # with `settling`, the most
    n_draws: int  # for each chain; with a stopping rule, the most
    thin: int
    stopping: Stopping | None = None
    skipped_warmup: int = 0  # by chains that go on from an earlier fit
    settling: Settling | None = None

    def __post_init__(self) -> None:
        check_count("n_chains", self.n_chains, maximum=MAX_CHAINS)
        check_count("n_warmup", self.n_warmup, 0, MAX_WARMUP)
        check_count("n_draws", self.n_draws)
        check_count("thin", self.thin)
        check_count("the skipped warm-up", self.skipped_warmup, 0, self.n_warmup)
        if own := self.settling:
            check_count("n_warmup", self.n_warmup, own.opening + own.closing + 2)
            check_count("the skipped warm-up", self.skipped_warmup, 0, 0)

    def to_saved(self) -> Saved:
        return asdict(self)

    @classmethod
    def from_saved(cls, saved: Saved) -> "RunLength":
        kinds: dict[str, type] = {"stopping": Stopping, "settling": Settling}
        rules: Saved = {k: kind(**saved[k]) for k, kind in kinds.items() if saved[k] is not None}
        return cls(**saved | rules)
