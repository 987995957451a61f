"""The commands, their options and their help. Nothing heavy may be imported here."""

import math
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter, _SubParsersAction
from collections.abc import Callable, Sequence
from functools import partial
from textwrap import dedent, fill
from typing import Any, NoReturn, TypeAlias

from bnnmc import __version__
from bnnmc.cli import options
from bnnmc.cli.messages import printable

Commands: TypeAlias = "_SubParsersAction[_Parser]"

USAGE_ERROR = 2
TABLE_HELP = "a CSV or TSV file, or a workbook; - is standard input"

OVERVIEW = """\
examples:
  bnnmc fit mixes.csv --target strength -o mixes.bnn
  bnnmc predict mixes.bnn new.csv -o predictions.csv
  bnnmc report mixes.bnn -o report.html
  bnnmc fit --help

exit codes: 0 done, 1 bad input or file, 2 bad usage, 130 Ctrl-C, 143 terminated
"""


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could clash with tomorrow's option.
        super().__init__(
            formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def error(self, message: str) -> NoReturn:
        self.exit(USAGE_ERROR, f"bnnmc: error: {printable(message)} (see {self.prog} --help)\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="bnnmc",
        description="Predictions with error bars from a table, by a Bayesian neural network.",
        epilog=OVERVIEW,
    )
    parser.add_argument("--version", action="version", version=f"bnnmc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add_command in (
        _fit,
        _predict,
        _cv,
        _compare,
        _report,
        _resume,
        _explain,
        _design,
        _suggest,
        _best,
        _update,
        _export,
    ):
        add_command(commands)
    return parser


def parse(argv: Sequence[str] | None) -> Namespace:
    args = (parser := build_parser()).parse_args(argv)
    may_be_book = getattr(args, "table", None) and args.table.lower().endswith(".xlsx")
    if args.command in ("fit", "cv", "compare") and not (args.target or may_be_book):
        parser.prog += f" {args.command}"
        parser.error("the following arguments are required: --target")
    return args


def _command(commands: Commands, usage: str, summary: str, detail: str, examples: str) -> _Parser:
    lines = dedent(examples).strip().splitlines()
    return commands.add_parser(
        usage.split()[0],
        usage=f"bnnmc {usage} [options]",
        help=summary,
        description=fill(f"{summary[0].upper()}{summary[1:]}. {detail}", 79),
        epilog="\n  ".join(["examples:", *lines]),
    )


def _fit(commands: Commands) -> None:
    parser = _command(
        commands,
        "fit TABLE --target COL -o MODEL",
        "fit a model to a table and save it",
        "Every other column is an input. The file is also saved during a long fit and on Ctrl-C, "
        "so that `bnnmc resume` can finish it.",
        """
        bnnmc fit mixes.csv --target strength --ignore batch -o mixes.bnn
        bnnmc fit mixes.xlsx --target slump --target flow --hidden 32 -o mixes.bnn
        bnnmc fit parts.csv --target grade --categorical grade -o parts.bnn
        bnnmc fit doses.csv --target response --monotone dose=up -o doses.bnn
        bnnmc fit trial.csv --target days --event died --outcome positive -o trial.bnn
        bnnmc fit study.csv --target score --treatment drug --group clinic -o study.bnn
        """,
    )
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    parser.add_argument(
        "--slim", action="store_true", help="leave out the training rows; the file only predicts"
    )
    options.add_columns(parser)
    options.add_model(parser)
    options.add_running(parser, checkpoints=True)
    options.add_reading(parser)


def _predict(commands: Commands) -> None:
    parser = _command(
        commands,
        "predict MODEL [TABLE]",
        "predict new rows, with intervals",
        "Columns are matched by name. For each target COL it writes COL_mean, COL_sd, COL_lower "
        "and COL_upper; for classes, COL_predicted and each class's probability.",
        """
        bnnmc predict mixes.bnn new.csv
        bnnmc predict mixes.bnn new.xlsx --keep-columns --level 0.95 -o predictions.xlsx
        bnnmc predict mixes.bnn --set cement=300 --set water=180 --above strength=35
        bnnmc predict mixes.bnn new.csv --why
        bnnmc predict sales.bnn --ahead 12
        """,
    )
    parser.add_argument("model", metavar="MODEL", help="a file from `bnnmc fit`")
    table = parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("-o", "--output", metavar="FILE", help=".csv, .tsv or .xlsx; else stdout")
    parser.add_argument("--keep-columns", action="store_true", help="copy the table's columns too")
    parser.add_argument("--why", action="store_true", help="add each input's contribution")
    parser.add_argument(
        "--background", metavar="TABLE", help="rows for --why to compare with; else those fitted"
    )
    options.add_questions(parser, table)
    options.add_level(parser)
    options.add_reading(parser)


def _cv(commands: Commands) -> None:
    parser = _command(
        commands,
        "cv TABLE --target COL",
        "measure the error on rows that the model has not seen",
        "Each fold of rows is predicted by a model fitted to the others.",
        """
        bnnmc cv mixes.csv --target strength
        bnnmc cv growth.csv --target weight --group animal
        bnnmc cv mixes.csv --target strength --folds 10 --noise student -o held-out.csv
        """,
    )
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("-o", "--output", metavar="FILE", help="write each row's prediction too")
    options.add_level(parser)
    options.add_columns(parser)
    options.add_folds(parser)
    options.add_model(parser)
    options.add_running(parser)
    options.add_reading(parser)


def _compare(commands: Commands) -> None:
    parser = _command(
        commands,
        "compare TABLE --target COL",
        "rank models by how well the data support them",
        "Without a choice of models, it compares 2, 8 and 32 hidden units.",
        """
        bnnmc compare mixes.csv --target strength --hidden 2 4 16
        bnnmc compare mixes.csv --target strength --hidden 8 --noise gaussian student
        """,
    )
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    options.add_columns(parser)
    options.add_folds(parser)
    options.add_model(parser, several=True)
    options.add_running(parser)
    options.add_reading(parser)


def _report(commands: Commands) -> None:
    parser = _command(
        commands,
        "report {MODEL | TABLE --target COL} -o PAGE",
        "write a report as one HTML page",
        "It says whether the fit can be trusted, how large the errors are, which inputs matter and "
        "how, and how noisy the data are. Given a table, it fits a model first.",
        """
        bnnmc report mixes.bnn -o report.html
        bnnmc report mixes.xlsx --target strength -o report.html
        """,
    )
    parser.add_argument("table", metavar="FILE", help="a model file, or a table")
    parser.add_argument("-o", "--output", required=True, metavar="PAGE", help="the file to write")
    options.add_level(parser)
    options.add_columns(parser)
    options.add_folds(parser)
    options.add_model(parser)
    options.add_running(parser)
    options.add_reading(parser)


def _resume(commands: Commands) -> None:
    parser = _command(
        commands,
        "resume MODEL",
        "finish a fit that was stopped, or add draws",
        "The draws are exactly those of an unbroken run. The table is not needed.",
        """
        bnnmc resume mixes.bnn
        bnnmc resume mixes.bnn --draws 500 -o longer.bnn
        """,
    )
    parser.add_argument("model", metavar="MODEL", help="a file from `bnnmc fit`")
    parser.add_argument("-o", "--output", metavar="MODEL", help="default: update the same file")
    parser.add_argument(
        "--draws", type=options.whole_number(1), metavar="N", help="draws to add, per chain"
    )
    options.add_running(parser, checkpoints=True)


def _explain(commands: Commands) -> None:
    parser = _command(
        commands,
        "explain MODEL",
        "say which inputs drive the predictions, and how",
        "It prints each input's share of the variance (Sobol indices), alone and with its "
        "interactions, and then the effects of the leading inputs, all with intervals.",
        """
        bnnmc explain mixes.bnn
        bnnmc explain mixes.bnn --range water=160..200 --set age=28 -o shares.csv
        bnnmc explain mixes.bnn --effect water --effect water cement -o figures.html
        """,
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `bnnmc fit`")
    add("-o", "--output", metavar="FILE", help=".html for figures; .csv, .tsv or .xlsx for shares")
    add("--effect", action="append", nargs="+", metavar="COL", help="show one input, or a pair")
    options.add_identities(parser)
    options.add_level(parser)
    options.add_bounds(parser)


def _design(commands: Commands) -> None:
    parser = _command(
        commands,
        "design --range COL=LOW..HIGH --maximize COL -o BOOK",
        "start a lab book, with a first design of experiments",
        "One sheet has runs that fill the space, with empty results. Another keeps the inputs, "
        "goals and constraints, which you may edit. Fill in the results, or FAILED, and hand the "
        "book to `bnnmc suggest`.",
        """
        bnnmc design --range heat=60..160 --maximize gain --minimize cost -n 12 -o book.xlsx
        bnnmc design --range ph=6..8/0.5 --choices salt=NaCl,KCl --aim size=40 -o book.xlsx
        bnnmc design --range a=0..80 --range b=0..80 --constraint "a + b = 100" --target wear
        """,
    )
    add = parser.add_argument
    add("-o", "--output", metavar="BOOK", help=".xlsx; for the runs alone, .csv, .tsv or stdout")
    add("-n", type=options.whole_number(1), metavar="N", help="runs; default: 2 an input, plus 2")
    add("--noise", choices=options.NOISES, default="auto", help="none says that results are exact")
    add("--seed", type=options.whole_number(0), metavar="N", help="default: 0")
    add_scale = partial(options.add_bounds(parser, "inputs"), metavar="COL")
    add_scale("--log", help="space COL on a log scale; default: if it spans two decades")
    add_scale("--linear", help="or on a linear one")
    options.add_goals(parser)("--target", metavar="COL", help="a result that has no goal")


def _campaign(parser: _Parser) -> Callable[..., object]:
    """What `suggest` and `best` share. Returns the way to add a goal."""
    add = parser.add_argument
    add("model", metavar="FILE", help="a lab book from `bnnmc design`, or a model from `bnnmc fit`")
    add("table", metavar="TABLE", nargs="?", help=f"the candidates: {TABLE_HELP}")
    add("-o", "--output", metavar="FILE", help=".csv, .tsv or .xlsx; else stdout")
    add("--failed", metavar="TABLE", help="further experiments that gave no result")
    add("--seed", type=options.whole_number(0), metavar="N", help="default: 0")
    effort = options.number_between(0, math.inf, "a positive number")
    add("--effort", type=effort, metavar="N", help="multiplies the work of a lab book's fit")
    options.add_identities(parser)
    options.add_bounds(parser)
    options.add_running(parser)
    options.add_reading(parser)
    return options.add_goals(parser)


def _suggest(commands: Commands) -> None:
    parser = _command(
        commands,
        "suggest {BOOK | MODEL --maximize COL} [TABLE]",
        "propose the next experiments",
        "A lab book is fitted, and the runs are added to it; with -o it stays as it is. From a "
        "model they come with empty targets, to be filled in and handed to `bnnmc update`. They "
        "are rows of a table of candidates, or else new ones. For classes, COL is a class.",
        """
        bnnmc suggest book.xlsx -n 4
        bnnmc suggest mixes.bnn candidates.csv --maximize strength -n 4 -o next.csv
        bnnmc suggest mixes.bnn --maximize strength --above slump=15 --range water=160..200
        bnnmc suggest blend.bnn --learn --constraint "a + b + c = 1" -n 8
        """,
    )
    add = parser.add_argument
    add("-n", type=options.whole_number(1), default=1, metavar="N", help="how many; default: 1")
    add("--pending", metavar="TABLE", help="experiments under way, not to be repeated")
    words = "reduce the model's uncertainty everywhere"
    _campaign(parser)("--learn", action="store_true", default=False, help=words)


def _best(commands: Commands) -> None:
    parser = _command(
        commands,
        "best {BOOK | MODEL --maximize COL} [TABLE]",
        "say what to make now",
        "It gives the recipe that can best be counted on or, for several goals, recipes along "
        "their trade-off, with the intervals of their mean results.",
        """
        bnnmc best book.xlsx --plot front.png
        bnnmc best mixes.bnn --minimize cement --above strength=35 --chance 0.99
        """,
    )
    add, chance = parser.add_argument, options.number_between(0, 1, "a probability such as 0.95")
    add("-n", type=options.whole_number(1), default=10, metavar="N", help="at most; default: 10")
    add("--chance", type=chance, default=0.95, metavar="P", help="to meet limits; default: 0.95")
    add("--plot", metavar="FILE", help="draw the trade-off, as .png, .svg or .pdf")
    options.add_level(parser)
    _campaign(parser)


def _update(commands: Commands) -> None:
    parser = _command(
        commands,
        "update MODEL TABLE",
        "add new rows to a model, faster than fitting it again",
        "The table may be the new rows or the whole growing one: a row that the model has counts "
        "once. It is read as the model's own table was, with columns matched by name.",
        """
        bnnmc update mixes.bnn mixes.csv
        bnnmc update mixes.bnn repeats.xlsx --all-new -o newer.bnn
        """,
    )
    parser.add_argument("model", metavar="MODEL", help="a file from `bnnmc fit`")
    parser.add_argument("table", metavar="TABLE", help=TABLE_HELP)
    parser.add_argument("-o", "--output", metavar="MODEL", help="default: update the same file")
    parser.add_argument(
        "--all-new", action="store_true", help="add every row, also one equal to an earlier row"
    )
    group = parser.add_argument_group("censoring and errors (by default, as in the model's fit)")
    options.add_fields(group)
    group.add_argument("--uncensored", action="store_true", help="no column marks censored rows")
    options.add_running(parser, checkpoints=True)
    options.add_reading(parser)


def _export(commands: Commands) -> None:
    parser = _command(
        commands,
        "export MODEL -o FILE",
        "write a model as ONNX, to predict without Python",
        "The file takes the raw columns, and gives the mean, sd and interval, or each class's "
        "probability. It holds no training rows.",
        """
        bnnmc export mixes.bnn -o mixes.onnx
        bnnmc export mixes.bnn --level 0.95 -o mixes.onnx
        """,
    )
    parser.add_argument("model", metavar="MODEL", help="a file from `bnnmc fit`")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the file to write")
    options.add_level(parser)
