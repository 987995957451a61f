"""Every tuning constant of a default fit, as data.

A benchmark varies them with `DEFAULTS.changed({"run.warmup": 80})`, set as an estimator's
`_defaults`. A stored model holds the results of its plan, and so never reads these.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from bnnmc.model.priors import Hyperprior

Widths = tuple[tuple[int, tuple[int, ...]], ...]  # the hidden layers from each number of rows


@dataclass(frozen=True)
class Weights:
    # With fewer different inputs than this, repeated rows may be a table of frequencies.
    fewest_designs: int = 10
    # Without weights, a row that a join has copied counts at most this many times.
    most_copies: int = 4
    # From this many copies a row on average, a mixture would learn the copied rows by heart.
    least_copies: float = 1.1
    # Equal inputs are no chance if independent columns would give fewer such pairs of rows.
    chance_pairs: float = 1e-9


@dataclass(frozen=True)
class Repeats:
    # Repeats matter if there are this many designs, with this many results each on average.
    fewest_designs: int = 30
    fewest_results: float = 1.5
    # A pilot run's lack of fit is rough, so a smaller correlation is taken for none.
    least_correlation: float = 0.1
    # Kish's design effect is right for the mean at a new design. But each repeat also informs the
    # noise, and the mean at its own design, so weights are divided by only this power of it.
    # With much less, a chain learns each design's own error by heart.
    discount_power: float = 0.85


@dataclass(frozen=True)
class Inputs:
    shape_rows: int = 4000  # a column's shape is judged on this many rows
    # A column's bulk leaves out this share at each end. Outliers lie this many of its ranges away.
    tail_share: float = 0.02
    outlier_distance: float = 1.0
    # A column is also given as a logarithm if it correlates less than this with its normal scores,
    # and the logarithm closes this share of the gap.
    skewed: float = 0.92
    logarithm_gain: float = 0.5
    # A column with fewer values than this gets one only if they span this ratio.
    fewest_skewed_values: int = 8
    wide_span: float = 50
    # Beyond this many levels, a category gets an embedding of this rank.
    most_dummies: int = 32
    rank: int = 3
    harmonics: tuple[int, int, int] = (2, 3, 4)  # of the yearly, weekly and daily cycles
    spacing_quantile: float = 0.05  # of the gaps between times, which stands for their spacing
    fewest_flagged: int = 3  # a missing-value flag on fewer rows could only fit their noise
    # Every draw holds the missing cells that are sampled, so there are at most this many. Nor is a
    # column sampled that lacks this share: its flag then says more than its value.
    most_sampled_cells: int = 20_000
    most_missing_share: float = 0.5


@dataclass(frozen=True)
class Steps:
    # The search for jumps reads this many rows and targets, in tables of at most this many inputs.
    searched_rows: int = 4000
    most_targets: int = 4
    most_inputs: int = 400
    rows_for_each_bin: int = 12
    fewest_bins: int = 5
    most_bins: int = 64
    edge_bins: int = 3  # in which a step cannot be told from a steep curve
    # A ridge regression takes out what is smooth. Its random units stand for interactions.
    random_units: int = 100
    ridge: float = 1.0
    # If this far lighter ridge leaves under this share of a target's sd, apparent jumps are misfit.
    light_ridge: float = 1e-6
    least_residual: float = 0.01
    # A column is examined if some step is this many standard errors high, and the step is offered
    # if it adds this many nats to the evidence.
    least_z: float = 3.5
    least_gain: float = 3.0
    # The smooth curves tried: their lengths as shares of the range, and sizes in the bins' errors.
    lengths: tuple[float, ...] = (0.04, 0.08, 0.16, 0.32)
    sizes: tuple[float, ...] = (0, 1, 3, 10, 30, 100)
    # Every step makes a pass dearer.
    most_in_a_column: int = 6
    most_columns: int = 8
    most_in_all: int = 32
    # A column of this few values, such as the hour, gets a step at each if that adds this many nats
    # to the best smooth curve that is no shorter than this, which smooth units learn with ease.
    most_rough_values: int = 32
    least_roughness: float = 6.0
    easy_length: float = 0.15


@dataclass(frozen=True)
class Network:
    # Depth pays once there are rows to support it. One layer samples better when noise is tiny,
    # which it never is for classes.
    widths: Widths = ((0, (50,)), (500, (24, 12)), (8000, (32, 32)), (25_000, (64, 64)))
    class_widths: Widths = ((0, (50,)), (100, (16, 16)), (8000, (32, 32)), (25_000, (64, 64)))
    # An input's scale moves the slower the more weights it has. So a table with more inputs than
    # this, and than rows, gets few units.
    many_inputs: int = 100
    wide_table_widths: tuple[int, ...] = (12,)


HYPERPRIOR = Hyperprior(
    layer_width=0.5,
    relevance_width=1.0,
    cutoff_width=1.0,
    noise_amplitude=0.5,
    linear_amplitude=0.5,
    linear_width=1.0,
    slope_width=0.5,
    feature_amplitude=0.5,
)


@dataclass(frozen=True)
class Outcomes:
    fewest_rows: int = 15  # fewer say nothing of what cannot happen
    # Evenly spaced values are steps if they span at most this many, with this many rows for each.
    most_steps: int = 20
    rows_for_each_step: int = 3
    # Whole numbers are counts if at most this share are distinct, and their median is under this.
    distinct_share: float = 0.9
    largest_count: int = 1000
    # A point mass has this many rows, and this many times those at each of the nearest values.
    fewest_in_mass: int = 5
    mass_ratio: int = 3
    neighbours: int = 3
    # The usual ends of ratings that start at 1, and of proportions and percentages.
    rating_tops: tuple[int, ...] = (5, 7, 10)
    wholes: tuple[int, ...] = (1, 100)
    near_whole: float = 0.2  # a whole is a likely bound if the values come within this share of it
    # This many values are not all positive by chance. But zero is of no concern this many sds away.
    fewest_positive: int = 50
    far_from_zero: float = 5
    # A likely bound holds if the pilot run would have put this many rows beyond it.
    rows_beyond: float = 2.5


@dataclass(frozen=True)
class Transformations:
    # The candidates are log(distance from a bound + offset), with offsets in median distances; and
    # the plain logarithm up to one of these quantiles of the distance, straight from there on.
    offsets: tuple[float, ...] = (0, 0.03, 0.1, 0.3, 1, 3)
    knees: tuple[float, ...] = (0.1, 0.3, 0.6)
    # The logarithm goes on to this many times the furthest distance, or more under censoring.
    reach: float = 2
    censored_reach: float = 10
    # Next to an inclusive bound that no row is on, the slope falls to this share instead of to 0.
    unreached_slope: float = 0.01
    # A straight line stays so for this share of the way from the nearest value to a bound.
    straight_share: float = 0.5
    # The first pilot run has a logarithm if that gains this many nats a row, on this many rows.
    # The bar is high, since a skewed input skews the target's own distribution too.
    first_gain: float = 0.25
    first_rows: int = 1000
    # After a pilot run, each side's logarithm must gain this many nats, and this many a row.
    cost: float = 4.0
    cost_a_row: float = 0.005
    # Residuals under this share of the latent sd may be misfit that the transformation caused.
    misfit: float = 0.06


@dataclass(frozen=True)
class Noise:
    # Inferred noise never falls below this share of a target's sd, which keeps it factorable.
    floor: float = 1e-4
    small_spread: float = 0.01  # an unstandardised target with a smaller sd gets a lower floor
    # Each variance is Gamma(shape, rate): a half-normal sd. Unlike a log-uniform prior, it gives
    # little mass to the tiny noise at which a wide network interpolates a few rows.
    variance_prior: tuple[float, float] = (0.5, 0.5)
    dispersion_scale: float = 1.0  # of the half-normal on a count's extra sd, over its mean
    fewest_for_shape: int = 40  # fewer rows cannot show the noise's shape
    significance: float = 0.01  # of the tests of the residuals
    n_bins: int = 4  # ranges of a column, between which the residuals' sizes are compared
    # With little noise and an uncertain function, residuals are mostly misfit, which a mixture
    # would explain away. So noise stays Gaussian if its sd is under the leverage, clipped to this.
    small: tuple[float, float] = (0.03, 0.1)
    # Only Gaussian noise is correlated between targets. So a correlation this strong rules out a
    # mixture, and one this strong also the steps and point masses that the user has not stated.
    clear_correlation: float = 0.3
    strong_correlation: float = 0.6
    # The weight of the heavy-tailed distribution that stands for functions the draws have missed:
    # with no noise at all, and at least, where the noise changes with the inputs.
    largest_tail: float = 0.2
    least_tail: float = 0.005


@dataclass(frozen=True)
class Mixture:
    n_components: int = 2
    # The (mean, sd) of each further component's offset, in the pilot run's noise sds; of the log of
    # its sd over the first's; and of its logit. So it is expected to be smaller and somewhat wider.
    prior: tuple[tuple[float, float], ...] = ((0.0, 1.5), (0.4, 0.7), (-1.5, 1.2))
    gain: float = 1.0  # what one unit of a further output adds to those three, and to every log sd
    # A component far narrower than the function's uncertainty lets a few rows outweigh the rest,
    # and stalls the sampler. So its least sd is this many leverages, clipped to this range.
    floor_gain: float = 1.5
    floor_range: tuple[float, float] = (0.03, 0.6)
    # A very wide one explains a point mass at little cost, and then predicts absurd values. So its
    # greatest sd is this share of the latent values' range, clipped to this range.
    ceiling_share: float = 1 / 3
    ceiling_range: tuple[float, float] = (1.5, 20.0)


@dataclass(frozen=True)
class Pilot:
    # These make a pilot run about a tenth of a default run.
    most_rows: int = 1500
    n_warmup: int = 24
    n_draws: int = 8
    most_steps: int = 100
    most_rounds: int = 3  # a run favours its own transformation, so a change is tried again
    precise_noise: float = 0.1  # noise under this share of a target's sd is small
    # From this many rows a rough start can overfit for good. So this share is held out, on which
    # it must beat a smooth start by this ratio of errors.
    fewest_to_hold_out: int = 600
    held_share: float = 0.25
    rough_error: float = 0.92
    enough_held_out: int = 300  # fewer say less of a transformation than the fitted rows do


@dataclass(frozen=True)
class Start:
    # Factors on the prior's median scales: for a rough start, and for outputs that shape the noise.
    rough: float = 3
    quiet: float = 0.1
    # And on the linear path's, in every second chain of a classifier with over this many rows for
    # each input. With about two, a plane would part even random labels (Cover 1965).
    class_slopes: float = 25
    class_rows_an_input: float = 3
    # Starting sds of looked-up values and of the linear path.
    lookup: float = 0.3
    slope: float = 0.01
    # A start is smooth if its output weights, fitted with the first noise sd, come within the
    # second figure of some target, and the smooth one within the third.
    assumed_noise: float = 0.003
    close_fit: float = 0.15
    poor_fit: float = 0.35
    # With this many rows for each weight, a rough start cannot overfit.
    safe_rows_a_weight: float = 5
    # Classes have no pilot run. They start smooth from this many rows, where warm-up is short.
    smooth_class_rows: int = 2000


@dataclass(frozen=True)
class HMC:
    length: float = 0.4  # of a trajectory, in radians of the prior
    persistence: float = 0.85  # the share of its momentum that the next one keeps
    # A pass of this cost gets the usual budget of steps, and a dearer one fewer, by this power.
    usual_cost: float = 8e5
    usual_steps: int = 120
    power: float = 0.45
    steps_range: tuple[int, int] = (24, 600)
    fewest_steps: int = 4
    # The linear reparameterisation costs the square of the inputs in each step, and needs only this
    # share of the steps. But fewer than these cost accuracy, unless a pass is dearer than this.
    most_reparameterized_inputs: int = 255
    reparameterized_share: float = 0.375
    fewest_reparameterized_steps: int = 21
    dearest_cost: float = 1e8
    # A Kronecker metric costs the cube of a layer's units in each step. Classes on fewer rows than
    # this fix the weights so loosely that they mix well without it.
    most_kronecker_units: int = 128
    kronecker_class_rows: int = 400
    units_an_output: int = 8  # with one hidden layer, it deflates a direction for each output
    # How far a trajectory can move a log scale. This is divided among the hidden layers, since
    # their errors in the metric multiply. A Kronecker metric or small noise leaves less room.
    anchor_sd: float = 0.3
    stiff_anchor_sd: float = 0.05
    steps_for_each_extra: int = 8  # an iteration tries one more stretch, or change of signs
    most_stretches: int = 2  # where trajectories move the scales too
    # To draw the output weights, each chain holds the last hidden layer's values on all rows.
    most_held_activations: int = 10_000_000
    # Units jump once a radian takes too many steps: this many times a budget that follows the
    # cost of a pass by this power, within this range. A round costs the cube of the units.
    jump_budgets: int = 13
    jump_usual_steps: int = 210
    jump_power: float = 0.3
    jump_steps_range: tuple[int, int] = (50, 1000)
    most_jumping_units: int = 100
    tolerance: float = 10.0  # warm-up only has to arrive, so it accepts any smaller energy error
    # From this many rows, this share of warm-up is stochastic gradient descent at this rate.
    descent_rows: int = 2000
    descent_share: float = 0.4
    learning_rate: float = 0.01


@dataclass(frozen=True)
class Metropolis:
    n_warmup: int = 1000
    n_draws: int = 1000
    # An iteration's proposals take about this much work, so that its other updates do not
    # dominate, within a range: where each proposal is dear, and where it is one pass.
    unit_work: float = 4e5
    unit_steps: tuple[int, int] = (4, 16)
    joint_work: float = 1e8
    joint_steps: tuple[int, int] = (32, 256)
    # Units swap between busy and idle, so no one step suits one for long: its log varies this much.
    unit_jitter: float = 1.5


@dataclass(frozen=True)
class Run:
    # Every chain warms up for this long. While the fit drifts they go on, for at most this many
    # iterations a row, within this range; and for fewer, by this power, where a pass is dearer
    # than this. After a restart come the closing iterations, which lessen likewise.
    warmup: int = 40
    further_a_row: float = 0.3
    further_range: tuple[int, int] = (60, 280)
    power: float = 0.75
    usual_cost: float = 1e6
    closing: int = 6
    # Smaller changes are no drift: in nats a target value, and in the log of the inputs' scale.
    least_rise: float = 0.02
    least_growth: float = 0.4
    largest_lag: float = 0.15  # a chain this many nats a value behind the best is restarted
    # Scales inferred before the weights fit would shrink inputs that have yet to show their use.
    held_share: float = 0.1  # of warm-up, in which they are held
    check_every: int = 30
    most_draws: int = 240
    # A Monte Carlo error of this share of a prediction's sd adds under 0.3% to its expected loss.
    enough_error: float = 0.07
    # An error that outlasts this many full trajectories comes from chains in different modes, and
    # more draws hardly lessen it. An iteration's other updates count as this share of one.
    budget: float = 66
    other_updates: float = 0.15
    # Where trajectories need under this share of their steps, a run also waits for a low R-hat.
    cheap_share: float = 0.6


@dataclass(frozen=True)
class Update:
    # The shares of a fresh fit's warm-up and draws that an update makes, and the fewest of each.
    warmup_share: float = 0.15
    draws_share: float = 0.2
    fewest_warmup: int = 8
    fewest_draws: int = 16
    # If the new rows lower the mean log density by this many nats, the chains have far to go, and
    # warm up in full.
    surprise: float = 1.0
    largest_growth: float = 2  # with more rows than this many times the old, it is a fresh fit
    # The family stands until the rows have grown by this factor, or a target lies this share of
    # the earlier range outside it.
    growth_for_new_pilot: float = 4 / 3
    furthest_new_target: float = 0.25
    # A chain goes on from the best of this many of its draws. One that is far off at the new rows
    # would take them for noise, and may then lose what it had learnt.
    candidates: int = 24


@dataclass(frozen=True)
class Defaults:
    weights: Weights = Weights()
    repeats: Repeats = Repeats()
    inputs: Inputs = Inputs()
    steps: Steps = Steps()
    network: Network = Network()
    hyperprior: Hyperprior = HYPERPRIOR
    outcomes: Outcomes = Outcomes()
    transformations: Transformations = Transformations()
    noise: Noise = Noise()
    mixture: Mixture = Mixture()
    pilot: Pilot = Pilot()
    start: Start = Start()
    hmc: HMC = HMC()
    metropolis: Metropolis = Metropolis()
    run: Run = Run()
    update: Update = Update()

    def items(self) -> dict[str, Any]:
        """Every constant, by a name such as "run.warmup"."""
        groups = {group.name: vars(getattr(self, group.name)) for group in fields(self)}
        return {f"{g}.{name}": value for g, own in groups.items() for name, value in own.items()}

    def changed(self, changes: Mapping[str, Any]) -> "Defaults":
        found = self
        for key, value in changes.items():
            if key not in self.items():
                raise ValueError(f"there is no default named {key!r}")
            group, name = key.split(".")
            found = replace(found, **{group: replace(getattr(found, group), **{name: value})})
        return found


DEFAULTS = Defaults()
