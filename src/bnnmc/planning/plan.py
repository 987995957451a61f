"""The result of planning: a model, how to sample it, and the reason for each choice."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmc.data.settings import check_count, check_flag
from bnnmc.data.stored import Saved, Stored, require
from bnnmc.families.regression import Regression
from bnnmc.inference.mcmc.chain import Window
from bnnmc.inference.mcmc.length import RunLength
from bnnmc.inference.samplers.sampler import Moves, Sampler
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model

Reasons = dict[str, str]  # by the name of the choice
STATED, NOT_RECORDED = "as stated", "not recorded by the release that fitted it"


@dataclass(frozen=True)
class Findings:
    """What pilot runs showed that bears on sampling, and on a later update."""

    may_be_precise: bool = False  # the noise has not been shown to be large
    n_rows: int = 0  # the distinct rows when the family was chosen
    is_smooth: bool = False  # the function needs no steps, ramps or further layers
    is_exact: bool = False  # no target showed any noise

    def __post_init__(self) -> None:
        check_flag("may_be_precise", self.may_be_precise)
        check_flag("is_smooth", self.is_smooth)
        check_flag("is_exact", self.is_exact)
        check_count("n_rows", self.n_rows, 0)


class Choice(NamedTuple):
    value: object
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Stored, Mapping[str, Choice]):
    """It prints as a table, and maps each choice's name to its `value` and `reason`."""

    model: Model
    sampler: Sampler  # the user's settings
    moves: Moves
    length: RunLength
    findings: Findings
    reasons: Mapping[str, str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "reasons", MappingProxyType(dict(self.reasons)))

    def with_length(self, length: RunLength, reasons: Reasons) -> "Plan":
        return replace(self, length=length, reasons={**self.reasons, **reasons})

    def windows(self, chain: int, n_workers: int) -> list[Window]:
        """A chain's warm-up, then its draws."""
        n_warmup, settling = self.length.n_warmup, self.length.settling
        if settling is None:
            return self.moves.windows(self.model, n_warmup, chain, n_workers)
        *early, last, draws = self.moves.windows(self.model, settling.opening, chain, n_workers)
        last = replace(last, gains=np.pad(last.gains, (0, n_warmup - settling.opening), "edge"))
        return [*(replace(w, log_scale=self.model.log_input_scale) for w in (*early, last)), draws]

    def _values(self) -> dict[str, object]:
        """Read from the plan itself, so that they cannot disagree with it."""
        model, length, found = self.model, self.length, dict[str, object]()
        if model.training is not None:
            found["weights"] = str(model.weighting)
        found["inputs"] = "auto" if model.layout.has_linear_path else "standard"
        found["terms"], found["hidden"] = " + ".join(map(str, model.terms)), model.layout.hidden
        if times := [model.columns[term.column].name for term in model.terms_of(Process)]:
            found["time"] = times[0]
        elif any(column.kind == "date" for column in model.columns):
            found["time"] = None
        if isinstance(family := model.family, Regression):
            each = family.transformations
            found["outcome"] = _joined([str(own.outcome) for own in each])
            found["transformation"] = _joined([str(own) for own in each])
            found["noise"] = str(family.distribution)
        found |= {"output weights": model.output_weights, "sampler": str(self.moves)}
        found["start"] = "warm" if length.skipped_warmup else "cold"
        found["n_warmup"] = length.n_warmup - length.skipped_warmup
        if length.settling:
            found["n_warmup"] = f"{length.settling.opening} to {length.n_warmup}"
        found["n_draws"] = f"up to {length.n_draws}" if length.stopping else length.n_draws
        return found

    def __getitem__(self, name: str) -> Choice:
        return Choice(self._values()[name], self.reasons.get(name, NOT_RECORDED))

    def __iter__(self) -> Iterator[str]:
        return iter(self._values())

    def __len__(self) -> int:
        return len(self._values())

    def to_frame(self) -> pd.DataFrame:
        """A row for each choice, with its `value` and its `reason`."""
        return pd.DataFrame(self.values(), pd.Index(list(self), name="choice"), dtype=object)

    def __repr__(self) -> str:
        cells = self.to_frame().astype(str).reset_index()
        padded = cells.apply(lambda column: column.str.ljust(column.str.len().max() + 1))
        lines = padded.to_string(index=False, justify="left").splitlines()
        return "\n".join(map(str.rstrip, lines))

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return str(self.to_frame().astype(str).to_html(justify="left", index_names=False))

    def to_saved(self) -> Saved:
        return {
            "model": self.model.to_saved(),
            "sampler": self.sampler,
            "moves": self.moves.to_saved(),
            "length": self.length.to_saved(),
            "findings": asdict(self.findings),
            "reasons": dict(self.reasons),
        }

    @classmethod
    def from_saved(cls, saved: Saved) -> "Plan":
        model, sampler, reasons = (
            Model.from_saved(saved["model"]),
            saved["sampler"],
            saved["reasons"],
        )
        require(isinstance(sampler, Sampler), "sampler")
        require(model.output_weights in sampler._output_weights, "output weights")
        require(all(isinstance(each, str) for each in (*reasons, *reasons.values())), "reasons")
        moves, length = Moves.from_saved(saved["moves"]), RunLength.from_saved(saved["length"])
        # The core does not look for Ctrl-C between these.
        require(max(moves.n_stretches, getattr(moves, "n_flips", 0)) <= model.state_size, "moves")
        require(
            getattr(moves, "effect_rounds", 0) * getattr(moves, "slice_share", 0) < 100, "moves"
        )
        return cls(model, sampler, moves, length, Findings(**saved["findings"]), reasons)


def _joined(of_targets: list[str]) -> str:
    return of_targets[0] if len(set(of_targets)) == 1 else "; ".join(of_targets)
