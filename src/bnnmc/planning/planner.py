"""The order in which a fit's choices are made."""

from dataclasses import replace
from functools import cached_property

from bnnmc.data.dataset import numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.inference.mcmc.run import check_memory
from bnnmc.model.model import Model
from bnnmc.model.priors import Hyperprior
from bnnmc.model.terms import LinearPath, Perceptron, Term, lay_out, without_roles
from bnnmc.model.training import Training
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.encoding import choose_bends, choose_encoding
from bnnmc.planning.exposure import count_family, exposure_term
from bnnmc.planning.family import choose_family, first_family
from bnnmc.planning.moves import choose_moves, choose_output_weights
from bnnmc.planning.pilot import Pilot, predicts_as_well, with_family
from bnnmc.planning.plan import STATED, Findings, Plan, Reasons
from bnnmc.planning.priors import weight_prior
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.run_length import choose_length
from bnnmc.planning.weights import choose_weighting, with_shared_errors

SMOOTH = "with so little noise, a pilot run needed no steps, ramps or further layers"


class Planner:
    """Its `draft` has the choices that need no pilot run, and is the plan's model but for those."""

    def __init__(self, problem: Problem, settings: Settings, defaults: Defaults) -> None:
        self.problem, self.settings, self.defaults = problem, settings, defaults
        self.reasons: Reasons = {"start": "small random weights, which differ in roughness"}
        self.draft = self._draft()
        # Pilot runs take time, which a run that is too large should not be given.
        length = choose_length(settings, self.draft, 1, defaults, {})
        check_memory(length.n_chains * length.n_draws * self.draft.state_size)

    def plan(self) -> Plan:
        if self.problem.n_classes or self.settings.exposure is not None:
            return self.completed(self.draft, Findings())
        settings, defaults, reasons = self.settings, self.defaults, self.reasons
        model = with_shared_errors(self.draft, settings, defaults, reasons)
        family = choose_family(model, settings, pilot := Pilot(model, defaults), defaults, reasons)
        model = with_family(model, family, defaults)
        # Small noise pins down weights that are not needed, and so keeps a smooth fit rough.
        if pilot.fits_closely:
            smooth = replace(self.smooth_draft, training=model.training)
            smooth = with_family(smooth, family, self.smooth_defaults)
            is_same = smooth.layout == model.layout
            if is_same or predicts_as_well(smooth, model, self.smooth_defaults):
                changes = {
                    "inputs": not is_same,
                    "hidden": smooth.layout.hidden != model.layout.hidden,
                }
                reasons |= {name: SMOOTH for name, is_changed in changes.items() if is_changed}
                return self.completed(smooth, replace(pilot.findings, is_smooth=True))
        return self.completed(model, pilot.findings)

    @property
    def smooth_defaults(self) -> Defaults:
        """Without noise to hide a curve, the prior need not expect one: the paper's does better."""
        return replace(self.defaults, hyperprior=Hyperprior())

    @cached_property
    def smooth_draft(self) -> Model:
        """For a function with little noise: no steps or ramps, and one layer if rows are few."""
        reasons, draft = dict(self.reasons), self._draft(is_smooth=True)
        self.reasons |= reasons
        return draft

    def completed(self, model: Model, findings: Findings) -> Plan:
        """With the way to sample this model."""
        settings, defaults, reasons = self.settings, self.defaults, self.reasons
        model = choose_output_weights(settings.sampler, model, defaults, reasons)
        moves = choose_moves(settings.sampler, model, findings, defaults, reasons)
        steps = getattr(moves, "most_steps", 1)
        length = choose_length(settings, model, steps, defaults, reasons)
        return Plan(model, settings.sampler, moves, length, findings, reasons)

    def _draft(self, is_smooth: bool = False) -> Model:
        problem, settings, defaults = self.problem, self.settings, self.defaults
        columns, given = problem.columns, problem.rows
        merged = given.merged(count_levels(columns) > 0)
        weighting = choose_weighting(problem, merged, settings, defaults, self.reasons)
        training = Training(given, weighting, weighting.applied(merged))
        rows, is_auto = training.distinct, self._has_auto_inputs()
        terms: list[Term] = [LinearPath()] * is_auto
        if problem.n_classes:
            family: Family = Categorical(problem.n_classes)
        else:
            family = first_family(
                rows, settings.noise, settings.prior, settings.standardize, defaults
            )
            if settings.exposure is not None:
                family = count_family(given, family, settings, defaults, self.reasons)
                terms.append(exposure_term(problem, settings.exposure, rows, settings))
        inputs = replace(rows, X=without_roles(rows.X, terms))
        encoding = choose_encoding(problem, inputs, settings, is_auto, is_smooth, defaults)
        hidden = self._hidden(int(numbered(rows.X).max()) + 1, len(encoding.scaling.scale))
        if is_smooth and settings.hidden is None and hidden == defaults.network.widths[1][1]:
            hidden = defaults.network.widths[0][1]
        terms.insert(0, Perceptron(hidden, settings.activation))
        if is_auto and not settings.for_exact_method:
            terms += choose_bends(encoding, inputs.X, defaults)
        self.reasons["terms"] = "those of automatic inputs" if is_auto else "as in the paper"
        # Metropolis can be told to make the output weights Gaussian, so as to integrate them out.
        gaussian_outputs = settings.prior._states_gaussian_outputs
        gaussian_outputs |= settings.sampler._output_weights in [
            ("integrated",),
            ("least_squares",),
        ]
        layout = lay_out(terms, encoding, family, settings.dtype)
        prior = weight_prior(settings.prior, layout, family, gaussian_outputs, defaults)
        table = (
            columns,
            problem.target_names,
            problem.flat,
            training,
            settings.standardize,
            encoding,
        )
        model = Model(*table, tuple(terms), family, settings.prior, prior, settings.dtype, "joint")
        return choose_output_weights(settings.sampler, model, defaults, self.reasons)

    def _has_auto_inputs(self) -> bool:
        settings, reason = self.settings, None
        if settings.has_standard_inputs:
            reason = STATED
        elif settings.obstacles:
            reason = settings.why_plain
        self.reasons["inputs"] = reason or "each column's encoding suits its values: see inputs_"
        return reason is None

    def _hidden(self, n_designs: int, n_inputs: int) -> tuple[int, ...]:
        defaults, stated = self.defaults.network, self.settings.hidden
        if stated is not None:
            self.reasons["hidden"] = STATED
            return stated
        if n_inputs > max(n_designs, defaults.many_inputs):
            self.reasons["hidden"] = (
                f"{n_inputs:,} inputs outnumber the {n_designs:,} distinct rows"
            )
            return defaults.wide_table_widths
        self.reasons["hidden"] = f"suits {n_designs:,} distinct rows"
        table = defaults.class_widths if self.problem.n_classes else defaults.widths
        return max(each for each in table if each[0] <= n_designs)[1]
