"""The order in which a fit's choices are made."""

from dataclasses import replace

from bnnmc.data.dataset import numbered
from bnnmc.data.encoding.encoding import count_levels
from bnnmc.families.categorical import Categorical
from bnnmc.families.family import Family
from bnnmc.inference.mcmc.run import check_memory
from bnnmc.model.model import Model
from bnnmc.model.terms import LinearPath, Perceptron, Term, lay_out, without_roles
from bnnmc.model.training import Training
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.encoding import choose_encoding
from bnnmc.planning.exposure import count_family, exposure_term
from bnnmc.planning.family import choose_family, first_family
from bnnmc.planning.moves import choose_moves, choose_output_weights
from bnnmc.planning.pilot import ROUGH, Pilot, with_family
from bnnmc.planning.plan import STATED, Findings, Plan, Reasons
from bnnmc.planning.request import Problem, Settings
from bnnmc.planning.run_length import choose_length
from bnnmc.planning.weights import choose_weighting, with_few_copies_rescaled, with_shared_errors


class Planner:
    """Its `draft` has the choices that need no pilot run, and is the plan's model but for those."""

    def __init__(self, problem: Problem, settings: Settings, defaults: Defaults) -> None:
        self.problem, self.settings, self.defaults = problem, settings, defaults
        self.reasons: Reasons = {}
        self.draft = self._draft()
        # Pilot runs take time, which a run that is too large should not be given.
        length = choose_length(settings, self.draft, 1, defaults, {})
        check_memory(length.n_chains * length.n_draws * self.draft.state_size)

    def plan(self) -> Plan:
        model, settings, defaults, reasons = self.draft, self.settings, self.defaults, self.reasons
        if self.problem.n_classes or settings.exposure is not None:
            return self.completed(model, self._without_pilot())
        model = with_shared_errors(model, settings, defaults, reasons)
        pilot = Pilot(model, defaults)
        family = choose_family(model, settings, pilot, defaults, reasons)
        reasons["start"] = pilot.reason_for_start
        return self.completed(with_family(model, family, defaults), pilot.findings)

    def completed(self, model: Model, findings: Findings) -> Plan:
        """With the way to sample this model."""
        settings, defaults, reasons = self.settings, self.defaults, self.reasons
        model = with_few_copies_rescaled(model, settings, defaults, reasons)
        model = choose_output_weights(settings.sampler, model, defaults, reasons)
        moves = choose_moves(settings.sampler, model, findings, defaults, reasons)
        steps = getattr(moves, "most_steps", 1)
        length = choose_length(settings, model, steps, defaults, reasons)
        return Plan(model, settings.sampler, moves, length, findings, reasons)

    def _draft(self) -> Model:
        problem, settings, defaults = self.problem, self.settings, self.defaults
        columns, given = problem.columns, problem.rows
        merged = given.merged(count_levels(columns) > 0)
        weighting = choose_weighting(given, merged, settings, defaults, self.reasons)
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
        encoding = choose_encoding(problem, inputs, settings, is_auto, defaults)
        hidden = self._hidden(int(numbered(rows.X).max()) + 1, len(encoding.scaling.scale))
        terms.insert(0, Perceptron(hidden, settings.activation))
        self.reasons["terms"] = (
            "automatic inputs have a linear path" if is_auto else "as in the paper"
        )
        # Metropolis can be told to make the output weights Gaussian, so as to integrate them out.
        gaussian_outputs = settings.prior._states_gaussian_outputs
        gaussian_outputs |= settings.sampler._output_weights in [
            ("integrated",),
            ("least_squares",),
        ]
        layout = lay_out(terms, encoding, family, settings.dtype)
        prior = settings.prior._lay_out(layout, gaussian_outputs, defaults.hyperprior)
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

    def _without_pilot(self) -> Findings:
        defaults, n_rows = self.defaults.start, len(self.draft.distinct)
        n_safe = defaults.safe_rows_a_weight * self.draft.layout.matrices[0].end
        is_smooth = defaults.smooth_class_rows <= n_rows < n_safe
        overfits = "a short warm-up would not undo what a rough start overfits"
        self.reasons["start"] = overfits if is_smooth else ROUGH
        return Findings(starts_smooth=is_smooth)
