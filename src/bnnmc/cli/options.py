"""Groups of options that several commands share. Nothing heavy may be imported here."""

import csv
import math
import re
from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    _ActionsContainer,
)
from collections.abc import Callable
from contextlib import suppress
from functools import partial

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
NOISES = ("auto", "gaussian", "student", "laplace", "heteroscedastic", "mixture", "none")
OUTCOMES = ("auto", "real", "positive", "count")
# Those that name the columns of row fields, by their names among the parsed arguments.
FIELD_OPTIONS = ("censored", "upper", "error")
# Those that give a column a role, named as the estimator's settings are.
ROLES = "time", "group", "treatment", "exposure", "trials", "entry"
REPEATED_ROLES = "group", "treatment"
DIRECTIONS = {"up": 1, "down": -1}
DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def whole_number(minimum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < minimum:
            raise ArgumentTypeError(f"needs a whole number, {minimum} or more, not {text!r}")
        return int(text)

    return parse


def number_between(low: float, high: float, wanted: str) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not low < value < high:
            raise ArgumentTypeError(f"needs {wanted}, not {text!r}")
        return value

    return parse


def _layers(text: str) -> int | tuple[int, ...]:
    widths = tuple(whole_number(1)(width.strip()) for width in text.split(","))
    return widths[0] if len(widths) == 1 else widths


def _separator(text: str) -> str:
    separator = SEPARATOR_NAMES.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentTypeError(f"needs one character, tab or space, not {text!r}")
    return separator


def _decimal_mark(text: str) -> str:
    if text not in DECIMAL_MARKS:
        raise ArgumentTypeError(f"needs point or comma, not {text!r}")
    return DECIMAL_MARKS[text]


def _direction(text: str) -> tuple[str, int]:
    name, _, direction = text.rpartition("=")
    if not name or direction.strip().lower() not in DIRECTIONS:
        raise ArgumentTypeError(f"needs COL=up or COL=down, not {text!r}")
    return name, DIRECTIONS[direction.strip().lower()]


def _outcome(text: str) -> str | tuple[float | None, ...]:
    if text in OUTCOMES:
        return text
    with suppress(ValueError):
        if parts := re.fullmatch(r"(.*?)\.\.([^/]*)(?:/(.+))?", text):
            return tuple(float(part) if part else None for part in parts.groups())
    raise ArgumentTypeError(f"needs {', '.join(OUTCOMES)} or LOW..HIGH[/STEP], not {text!r}")


def _missing_values(text: str) -> list[float]:
    parse = number_between(-math.inf, math.inf, "numbers such as -1,999, or none")
    return [] if text.strip().lower() == "none" else [parse(part) for part in text.split(",")]


def _classes(text: str) -> list[str]:
    classes = [each.strip() for each in next(csv.reader([text], skipinitialspace=True), [])]
    if not all(classes) or len(set(classes)) < max(len(classes), 2):
        raise ArgumentTypeError(f"needs different classes, as in low,medium,high, not {text!r}")
    return classes


def add_columns(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("columns (repeat an option to name several)")
    add = partial(group.add_argument, action="append", default=[], metavar="COL")
    add("--target", help="what to predict: numbers, or classes if text; a lab book names its own")
    add("--ignore", help="a column that is not an input")
    add("--categorical", help="an input or target whose numbers are only labels")
    group.add_argument(
        "--ordered",
        type=_classes,
        metavar="A,B,...",
        help="the target holds these classes, from the lowest to the highest",
    )
    add_fields(group)
    add(
        "--monotone",
        type=_direction,
        metavar="COL=up|down",
        help="the prediction only rises, or only falls, with COL",
    )
    group.add_argument(
        "--missing",
        type=_missing_values,
        action="extend",
        metavar="N,...",
        help="numbers that mean a missing value, or none; default: codes such as -999, if far out",
    )
    add = partial(parser.add_argument_group("structure of the rows").add_argument, metavar="COL")
    add("--time", help="COL orders the rows, or none; default: the table's only date column")
    add("--exposure", help="the target is a count, whose mean is proportional to COL")
    add("--trials", help="the target is the number of successes out of COL")
    add("--entry", help="a row was seen only because its target exceeded COL")
    add = partial(add, action="append", default=[])
    add("--group", help="COL names subjects, batches or sites; repeat it for several")
    add("--treatment", help="the effect of COL is the question; repeat it for several")


def field_options(args: Namespace) -> dict[str, list[object]]:
    return {name: given for name in FIELD_OPTIONS if (given := getattr(args, name))}


def add_fields(group: _ActionsContainer) -> None:
    """--censored and --event fill one list, since with several targets their order matters."""
    add = partial(
        group.add_argument, action="append", dest="censored", default=[], metavar="COL[=VALUE]"
    )
    add(
        "--censored",
        type=lambda text: (text, False),
        help="COL is 1 (or VALUE) where the truth is above the target, and -1 where below",
    )
    add(
        "--event",
        type=lambda text: (text, True),
        help="COL is 1 (or VALUE) where the event happened, and the other rows are censored",
    )
    add(
        "--upper",
        dest="upper",
        metavar="COL",
        help="the truth lies from the target to COL; write inf or -inf for an open end",
    )
    add("--error", dest="error", metavar="COL", help="COL is the sd of the target's known error")


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (worked out if not given)")
    add, add_order = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--sep", type=_separator, metavar="CHAR", help="the separator: a character, tab or space")
    add("--decimal", type=_decimal_mark, metavar="{point,comma}", help="the decimal mark")
    add_order = partial(add_order, action="store_const", dest="day_first")
    add_order("--day-first", const=True, help="03/04/2024 is in April")
    add_order("--month-first", const=False, help="03/04/2024 is in March")
    add("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--no-header", action="store_true", help="call the columns column1, column2, ...")
    add("--skip-bad-rows", action="store_true", help="drop rows with unreadable cells")
    add(
        "--keep-incomplete",
        action=BooleanOptionalAction,
        default=True,
        help="keep rows that lack an input or have a new category; default: keep them",
    )


def add_model(parser: ArgumentParser, *, several: bool = False) -> None:
    title = "models (every combination is compared)" if several else "model"
    add = parser.add_argument_group(title).add_argument
    add("--inputs", choices=["auto", "standard"], help="default: auto; standard only standardises")
    add(
        "--outcome",
        type=_outcome,
        metavar="KIND",
        help="the target's possible values: auto (default), real, positive, count, "
        "or bounds and a step, as in 0..100, 0.. or 1..5/1",
    )
    if several:
        add = partial(add, nargs="+", action="extend")
    add("--hidden", type=_layers, metavar="N", help="hidden units; 32,32 is two layers")
    add("--activation", choices=["tanh", "logistic", "relu"], help="default: tanh")
    add("--prior", choices=["hierarchical", "jeffreys"], help="default: hierarchical")
    add(
        "--noise",
        choices=NOISES,
        help="default: auto; student resists outliers, heteroscedastic varies with the inputs, "
        "none is for exact results",
    )
    add = parser.add_argument_group("sampling").add_argument
    add("--sampler", choices=["hmc", "metropolis"], help="default: hmc")
    add("--seed", type=whole_number(0), metavar="N", help="default: 0, so a rerun gives the same")
    effort = number_between(0, math.inf, "a positive number")
    add("--effort", type=effort, metavar="N", help="multiplies the run's work; default: 1")
    if not several:
        add("--chains", type=whole_number(1), metavar="N", help="default: 4")
        add("--warmup", type=whole_number(0), metavar="N", help="iterations discarded, per chain")
        add("--draws", type=whole_number(1), metavar="N", help="draws kept, per chain")
        add("--thin", type=whole_number(1), metavar="N", help="keep every Nth iteration")


def add_running(parser: ArgumentParser, *, checkpoints: bool = False) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--jobs", type=whole_number(1), metavar="N", help="threads; default: one for each core")
    add("--quiet", action="store_true", help="show no progress")
    if checkpoints:
        seconds = number_between(0, math.inf, "a positive number")
        add("--checkpoint-seconds", type=seconds, metavar="S", help="between saves; default: 30")


def add_questions(parser: ArgumentParser, table: Action) -> None:
    """--set and --ahead make `table` optional. With nargs="?", it could not follow an option."""

    class SetInput(Action):
        def __call__(self, _: ArgumentParser, args: Namespace, text: object, *__: object) -> None:
            args.set, table.required = [*args.set, text], False

    class SetAhead(Action):
        def __call__(self, _: ArgumentParser, args: Namespace, n: object, *__: object) -> None:
            args.ahead, table.required = n, False

    parser.add_argument(
        "--ahead",
        action=SetAhead,
        type=whole_number(1),
        metavar="N",
        help="instead of TABLE: the next N times, in each series",
    )
    group = parser.add_argument_group("questions (repeat an option to name several columns)")
    add = partial(group.add_argument, action="append", default=[], metavar="COL=VALUE")
    add("--set", action=SetInput, help="an input's value in every row; with all set, omit TABLE")
    add("--above", help="add the probability that the target COL is above VALUE")
    add("--below", help="or at most VALUE; with several bounds, that all hold at once")


def add_level(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--level",
        type=number_between(0, 1, "a probability such as 0.95"),
        default=0.9,
        metavar="P",
        help="the probability inside an interval; default: 0.9",
    )


def add_folds(parser: ArgumentParser) -> None:
    detail = (
        "Each --group is held out whole, and with --time each fold is\npredicted from earlier rows."
    )
    add = parser.add_argument_group("cross-validation", detail).add_argument
    add("--folds", type=whole_number(2), metavar="K", help="default: 5")
    add("--no-shuffle", action="store_true", help="deal the rows in order: row i to fold i mod K")
    add("--random-folds", action="store_true", help="deal the rows at random, even if related")
    add(
        "--checkpoint",
        metavar="FOLDER",
        help="where to keep finished fits; default: a hidden folder here, until the command ends",
    )


def add_bounds(
    parser: ArgumentParser, title: str = "inputs (the others cover their training range or levels)"
) -> Callable[..., object]:
    add = partial(parser.add_argument_group(title).add_argument, action="append", default=[])
    add(
        "--range",
        metavar="COL=LOW..HIGH",
        help="1..8 keeps whole numbers whole, and 1.0..8.0 does not; 1..8/0.5 has steps",
    )
    add("--choices", metavar="COL=A,B,...", help="only these values")
    add("--set", metavar="COL=VALUE", help="hold an input at one value")
    return add


def add_goals(parser: ArgumentParser) -> Callable[..., object]:
    group = parser.add_argument_group("limits")
    add = partial(group.add_argument, action="append", default=[])
    add("--above", metavar="COL=VALUE", help="the result COL must be above VALUE")
    add("--below", metavar="COL=VALUE", help="or below it")
    add("--constraint", metavar="TEXT", help="linear in the inputs, as in 'a + 2 b <= 1'")
    group = parser.add_argument_group("goals (give several for their trade-off)")
    add = partial(group.add_argument, action="append", default=[])
    add("--maximize", metavar="COL", help="make this result, or input, as high as possible")
    add("--minimize", metavar="COL", help="or as low")
    add("--aim", metavar="COL=VALUE", help="or as near a value")
    return add


def add_identities(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-identities",
        action="store_false",
        dest="identities",
        help="do not keep a sum, or other linear identity, that every row's inputs obey",
    )
