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
    slip_odds: float = 0.01  # the prior odds that a table's furthest targets are slips


@dataclass(frozen=True)
class Groups:
    # The (median, width) of the prior of a group effect's sd, and of the error that repeats share.
    spread: tuple[float, float] = (0.4, 1.0)
    shared_error: tuple[float, float] = (0.1, 1.0)
    # Repeats get that error if there are this many designs, with this many results each on average.
    fewest_designs: int = 30
    fewest_results: float = 1.5
    # An iteration's updates of the effects take about this share of its trajectory's work.
    work_share: float = 0.4
    most_rounds: int = 4
    idle_steps: int = 8  # of a trajectory, where they leave the network nothing to learn


@dataclass(frozen=True)
class Time:
    """Medians of priors. `python -m benchmarks.structure.series` scores them."""

    # What the level's walk, the slope and the straight trend each add over the length of a series.
    level: float = 0.3
    slope: float = 0.5
    trend: float = 0.5
    error: float = 0.1  # the sd of a shock to the autocorrelated error
    width: float = 1.3  # of those four: wide, so that each can fade
    # How long a slope lasts, over the root of the length; and how long an error does, in steps.
    slope_time: float = 2.0
    error_time: float = 4.0
    time_width: float = 0.7
    # A season's first harmonic; the factor on it at twice the frequency, with its width; and the
    # share by which it changes in one period.
    season: float = 0.3
    harmonic_decay: tuple[float, float] = (0.6, 0.3)
    season_drift: float = 0.05
    days: tuple[float, float] = (0.01, 1.3)  # the effects of the days of the month, with the width
    # The network has the time for its interactions with other inputs, so it is given less of it,
    # and next to none without those.
    input_factor: float = 0.2
    alone_factor: float = 1e-4
    # A class says little of its time, so those share knots, of which there may still be this many.
    most_knots: int = 40_000
    rows_a_knot: int = 12
    fewest_knots: int = 40


@dataclass(frozen=True)
class Propensity:
    hidden: tuple[int, ...] = (12,)
    n_warmup: int = 60
    n_draws: int = 60
    most_rows: int = 5000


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
    # Numeric columns share one ramp for this many rows, up to this many in all and in each.
    rows_a_ramp: int = 15
    most_ramps: int = 48
    most_in_a_column: int = 6
    # The sd of a change in a unit's slope beyond the data, over that of its slopes.
    bend: float = 2.5
    fewest_flagged: int = 3  # a missing-value flag on fewer rows could only fit their noise
    # Every draw holds the missing cells that are sampled, so there are at most this many. Nor is a
    # column sampled that lacks this share: its flag then says more than its value.
    most_sampled_cells: int = 20_000
    most_missing_share: float = 0.5


@dataclass(frozen=True)
class Steps:
    # A tree's split must gain this many nats, and this many on what a smooth fit leaves.
    least_gain: float = 8
    least_missed: float = 7
    most: int = 24  # every step makes a pass dearer


@dataclass(frozen=True)
class Network:
    # Depth pays once there are rows to support it. One layer samples better when noise is tiny,
    # which it never is for classes.
    widths: Widths = ((0, (50,)), (500, (16, 16, 16)), (8000, (32, 32)), (25_000, (64, 64)))
    class_widths: Widths = ((0, (50,)), (100, (16, 16)), (8000, (32, 32)), (25_000, (64, 64)))
    # An input's scale moves the slower the more weights it has. So a table with more inputs than
    # this, and than rows, gets few units.
    many_inputs: int = 100
    wide_table_widths: tuple[int, ...] = (12,)
    # Of several targets, each has at most this many times what a line leaves as its amplitude.
    room_over_line: float = 5.0


# `python -m benchmarks.tables.hyperpriors` shows where the tuning tables' posteriors lie.
HYPERPRIOR = Hyperprior(
    layer_width=0.4,
    input_amplitude=2.5,
    hidden_amplitude=1.5,
    output_amplitude=1.6,
    noise_amplitude=0.35,
)
CLASS_HYPERPRIOR = Hyperprior(
    layer_width=0.3, relevance_width=1.3, hidden_amplitude=2, output_amplitude=2, linear_amplitude=2
)


@dataclass(frozen=True)
class Outcomes:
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
    near_whole: float = 0.2  # 1 or 100 is a likely bound if the values come within this share of it
    far_from_zero: float = 5  # in sds. Further off, zero is of no concern to a positive target
    # Any other bound holds if a normal with the values' mean and sd puts this many rows beyond it.
    rows_beyond: float = 4


@dataclass(frozen=True)
class Transformations:
    # A curve goes on to at most this many times the furthest distance, or more under censoring.
    reach: float = 2
    censored_reach: float = 10
    # Next to an inclusive bound that no row is on, the slope falls to this share instead of to 0.
    unreached_slope: float = 0.01
    least_straight: float = 0.2  # the prior probability of a straight line, however near its bound
    # The prior odds of each other power against the logarithm, for lifetimes and dilutions.
    against_logarithm: float = 0.003


@dataclass(frozen=True)
class Noise:
    # Inferred noise never falls below this share of a target's sd, which keeps it factorable.
    floor: float = 1e-4
    small_spread: float = 0.01  # an unstandardised target with a smaller sd gets a lower floor
    # Each variance is Gamma(shape, rate): a half-normal sd. Unlike a log-uniform prior, it gives
    # little mass to the tiny noise at which a wide network interpolates a few rows.
    variance_prior: tuple[float, float] = (0.5, 0.5)
    # That half-normal's scale for exact results. Any smaller, and the chains are stiff too soon.
    exact_sd: float = 0.02
    dispersion_scale: float = 1.0  # of the half-normal on a count's extra sd, over its mean
    cutpoint_sd: float = 4.0  # of the prior of the points between ordered classes, in log-odds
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
    # with no noise at all, and at least, where the noise changes with the inputs or is misfit.
    largest_tail: float = 0.2
    least_tail: float = 0.005


@dataclass(frozen=True)
class Mixture:
    n_components: int = 2
    # The (mean, sd) of each further component's offset, in the pilot run's noise sds; of the log of
    # its sd over the first's; and of its logit. So it is expected to be smaller and somewhat wider.
    prior: tuple[tuple[float, float], ...] = ((0.0, 1.5), (0.3, 0.6), (-1.5, 1.2))
    # A component far narrower than the function's uncertainty lets a few rows outweigh the rest,
    # and stalls the sampler. So its least sd is this many leverages, clipped to this range.
    floor_gain: float = 1.5
    floor_range: tuple[float, float] = (0.03, 0.6)
    # Nor is it under this share of the error in a forecast of one step, which no data would show.
    floor_in_series: float = 0.2
    # A very wide one costs little where its weight is small, and then rules a mean or a variance.
    # So its greatest sd is this share of the pilot run's largest residual.
    ceiling: float = 0.5


@dataclass(frozen=True)
class Pilot:
    # These make a pilot run about a tenth of a default run.
    most_rows: int = 1500
    # But a few rows show small noise only slowly, so cheap passes get this much work in warm-up.
    work: float = 3e6
    warmup_range: tuple[int, int] = (24, 100)
    n_draws: int = 8
    most_steps: int = 100
    precise_noise: float = 0.1  # noise under this share of a target's sd is small
    misfit: float = 0.06  # and under this share, the residuals may be misfit and no noise at all
    # In nats a row. Runs with a leverage of a half differ by less than this by chance.
    clear_gain: float = 0.5


@dataclass(frozen=True)
class Start:
    # Factors on the starting scales; and on the linear path's, in every second chain for classes.
    rough: float = 3
    class_rough: float = 1.5
    class_slopes: float = 6
    # With this many rows for each weight a fit cannot overfit, so every chain starts rough.
    safe_rows_a_weight: float = 5
    # A start is smooth if its output weights, fitted with the first noise sd, come within the
    # second figure of some target, and the smooth one within the third.
    assumed_noise: float = 0.003
    close_fit: float = 0.15
    poor_fit: float = 0.35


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
    # Units jump once a radian takes this many budgets of steps. A round costs their number cubed.
    jump_budgets: int = 22
    most_jumping_units: int = 100
    tolerance: float = 10.0  # warm-up only has to arrive, so it accepts any smaller energy error
    # From this many rows, if they cannot be overfitted, this share of warm-up is stochastic
    # gradient descent at this rate.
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
    # In its place, where an interval rests on the draws alone: of an effect, or of a lone series.
    treatment_draws: int = 120
    series_draws: int = 90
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
    groups: Groups = Groups()
    time: Time = Time()
    propensity: Propensity = Propensity()
    inputs: Inputs = Inputs()
    steps: Steps = Steps()
    network: Network = Network()
    hyperprior: Hyperprior = HYPERPRIOR
    class_hyperprior: Hyperprior = CLASS_HYPERPRIOR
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
