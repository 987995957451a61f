"""A model with every choice made that needs no pilot run: its encoding, network and prior."""

from dataclasses import replace

from bnnmc.data.dataset import numbered
from bnnmc.families.family import Family
from bnnmc.model.effects.process import Process
from bnnmc.model.model import Model
from bnnmc.model.terms import LinearPath, Perceptron, Term, is_idle, lay_out, without_roles
from bnnmc.model.training import Training
from bnnmc.planning.defaults import Defaults
from bnnmc.planning.encoding import choose_bends, choose_encoding
from bnnmc.planning.moves import choose_output_weights
from bnnmc.planning.plan import STATED, Reasons
from bnnmc.planning.priors import weight_prior
from bnnmc.planning.request import Problem, Settings


def draft_model(
    problem: Problem,
    training: Training,
    family: Family,
    structure: list[Term],
    settings: Settings,
    defaults: Defaults,
    reasons: Reasons,
    is_smooth: bool = False,
) -> Model:
    """For a function that `is_smooth`, it has no steps or ramps, and one layer if rows are few."""
    rows, is_auto = training.distinct, _has_auto_inputs(settings, reasons)
    inputs = replace(rows, X=without_roles(rows.X, structure))
    process = next((term for term in structure if isinstance(term, Process)), None)
    encoding = choose_encoding(problem, inputs, settings, is_auto, is_smooth, process, defaults)
    hidden: tuple[int, ...]
    if settings.hidden is None and is_idle(encoding, structure):
        hidden, reasons["hidden"] = (2,), "the other terms leave it nothing to learn"
    else:
        n_designs, n_inputs = int(numbered(rows.X).max()) + 1, len(encoding.scaling.scale)
        hidden = _hidden(problem, n_designs, n_inputs, settings, defaults, reasons)
    if is_smooth and settings.hidden is None and hidden == defaults.network.widths[1][1]:
        hidden = defaults.network.widths[0][1]
    terms = [Perceptron(hidden, settings.activation), *[LinearPath()] * is_auto, *structure]
    if is_auto and not settings.for_exact_method:
        terms += choose_bends(encoding, inputs.X, process.column if process else None, defaults)
    reasons["terms"] = "those of automatic inputs" if is_auto else "as in the paper"
    reasons["terms"] += ", and of the table's structure" * bool(structure)
    # Metropolis can be told to make the output weights Gaussian, so as to integrate them out.
    gaussian_outputs = settings.prior._states_gaussian_outputs
    gaussian_outputs |= settings.sampler._output_weights in [("integrated",), ("least_squares",)]
    layout = lay_out(terms, encoding, family, settings.dtype)
    prior = weight_prior(settings.prior, layout, family, gaussian_outputs, defaults)
    table = problem.columns, problem.target_names, problem.flat, training, settings.standardize
    model = Model(
        *table, encoding, tuple(terms), family, settings.prior, prior, settings.dtype, "joint"
    )
    return choose_output_weights(settings.sampler, model, defaults, reasons)


def _has_auto_inputs(settings: Settings, reasons: Reasons) -> bool:
    reason = None
    if settings.has_standard_inputs:
        reason = STATED
    elif settings.obstacles:
        reason = settings.why_plain
    reasons["inputs"] = reason or "each column's encoding suits its values: see inputs_"
    return reason is None


def _hidden(
    problem: Problem,
    n_designs: int,
    n_inputs: int,
    settings: Settings,
    defaults: Defaults,
    reasons: Reasons,
) -> tuple[int, ...]:
    own = defaults.network
    if settings.hidden is not None:
        reasons["hidden"] = STATED
        return settings.hidden
    if n_inputs > max(n_designs, own.many_inputs):
        reasons["hidden"] = f"{n_inputs:,} inputs outnumber the {n_designs:,} distinct rows"
        return own.wide_table_widths
    reasons["hidden"] = f"suits {n_designs:,} distinct rows"
    table = own.class_widths if problem.n_classes else own.widths
    return max(each for each in table if each[0] <= n_designs)[1]
