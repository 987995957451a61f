"""The order in which a fit's choices are made."""

from dataclasses import replace
from functools import cached_property

from bnnmc.data.encoding.encoding import count_levels
from bnnmc.families.family import Family
from bnnmc.inference.mcmc.run import check_memory
from bnnmc.model.model import Model
from bnnmc.model.priors import Hyperprior
from bnnmc.model.terms import Term, with_fields
from bnnmc.model.training import Training
from bnnmc.planning.counts import count_family
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.drafts import draft_model
from bnnmc.planning.family import choose_family, class_family, first_family
from bnnmc.planning.moves import choose_moves, choose_output_weights
from bnnmc.planning.pilot import Pilot, predicts_as_well, with_family
from bnnmc.planning.plan import Findings, Plan, Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.run_length import choose_length
from bnnmc.planning.structure import structure_terms
from bnnmc.planning.treatments import treatment_term
from bnnmc.planning.weights import choose_weighting

SMOOTH = "with so little noise, a pilot run needed no steps, ramps or further layers"


class Planner:
    """Its `draft` has the choices that need no pilot run, and is the plan's model but for those."""

    def __init__(self, problem: Problem, settings: Settings, defaults: Defaults) -> None:
        self.problem, self.settings, self.defaults = problem, settings, defaults
        self.reasons: Reasons = {"start": "small random weights, which differ in roughness"}
        self.draft = self._draft(self.reasons)
        # Pilot runs take time, which a run that is too large should not be given.
        length = choose_length(settings, self.draft, 1, defaults, {})
        check_memory(length.n_chains * length.n_draws * self.draft.state_size)

    def plan(self) -> Plan:
        if self.problem.n_classes or self.settings.roles.has_counts:
            return self.completed(self.draft, Findings())
        settings, defaults, reasons = self.settings, self.defaults, self.reasons
        model = self.draft
        family = choose_family(model, settings, pilot := Pilot(model, defaults), defaults, reasons)
        model = with_family(model, family, defaults)
        # Small noise pins down weights that are not needed, and so keeps a smooth fit rough.
        if pilot.fits_closely:
            own = self.smooth_defaults(pilot.findings)
            smooth = with_family(self.smooth_draft, family, own)
            is_same = smooth.layout == model.layout
            if is_same or predicts_as_well(smooth, model, own):
                changes = {
                    "inputs": not is_same,
                    "hidden": smooth.layout.hidden != model.layout.hidden,
                }
                reasons |= {name: SMOOTH for name, is_changed in changes.items() if is_changed}
                return self.completed(smooth, replace(pilot.findings, is_smooth=True))
        return self.completed(model, pilot.findings)

    def smooth_defaults(self, findings: Findings) -> Defaults:
        """Without noise to hide a curve, the prior need not expect one: the paper's does better."""
        if not findings.is_exact:
            return self.defaults
        return replace(self.defaults, hyperprior=Hyperprior())

    @cached_property
    def smooth_draft(self) -> Model:
        """For a function with little noise: no steps or ramps, and one layer if rows are few."""
        return self._draft({}, is_smooth=True)

    def completed(self, model: Model, findings: Findings) -> Plan:
        """With the way to sample this model."""
        settings, defaults, reasons = self.settings, self.defaults, self.reasons
        model = choose_output_weights(settings.sampler, model, defaults, reasons)
        moves = choose_moves(settings.sampler, model, findings, defaults, reasons)
        steps = getattr(moves, "most_steps", 1)
        length = choose_length(settings, model, steps, defaults, reasons)
        return Plan(model, settings.sampler, moves, length, findings, reasons)

    def _draft(self, reasons: Reasons, is_smooth: bool = False) -> Model:
        parts = self._training, self._family, self._structure
        return draft_model(self.problem, *parts, self.settings, self.defaults, reasons, is_smooth)

    @cached_property
    def _training(self) -> Training:
        problem = self.problem
        merged = problem.rows.merged(count_levels(problem.columns) > 0)
        weighting = choose_weighting(problem, merged, self.settings, self.defaults, self.reasons)
        return Training(problem.rows, weighting, weighting.applied(merged))

    @cached_property
    def _structure(self) -> list[Term]:
        problem, rows, choices = (
            self.problem,
            self._training.distinct,
            (self.settings, self.defaults),
        )
        found = structure_terms(problem, rows, *choices, self.reasons)
        return found + [
            treatment_term(problem, rows, j, *choices) for j in self.settings.roles.treatments
        ]

    @cached_property
    def _family(self) -> Family:
        problem, settings, defaults = self.problem, self.settings, self.defaults
        if problem.n_classes:
            return class_family(problem, self._training.distinct, defaults)
        rows = self._training.distinct
        if settings.roles.entry is not None:
            rows = with_fields(rows, self._structure)
        family = first_family(rows, settings.noise, settings.prior, settings.standardize, defaults)
        if settings.roles.has_counts:
            return count_family(problem.rows, family, settings, defaults, self.reasons)
        return family
