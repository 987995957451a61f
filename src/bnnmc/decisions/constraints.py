"""Linear constraints on the inputs, from text such as "a + 2 b <= 1" or from coefficients."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple, TypeAlias

import numpy as np

from bnnmc.data.checks import Floats, listed
from bnnmc.data.columns import Columns

Rule: TypeAlias = str | tuple[Mapping[str | int, float], str, float]

# The sign that makes a relation "at most"; 0 is an equality.
RELATIONS = {"<=": 1, ">=": -1, "==": 0, "=": 0, "<": 1, ">": -1, "≤": 1, "≥": -1}
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


class Linear(NamedTuple):
    """`coefficients @ cells` equals `values`, or is at most that."""

    coefficients: Floats  # (constraint, column)
    values: Floats
    is_equality: np.ndarray

    @property
    def inequalities(self) -> "Linear":
        return Linear(*(each[~self.is_equality] for each in self))

    def joined(self, other: "Linear") -> "Linear":
        return Linear(*map(np.concatenate, zip(self, other, strict=True)))


def read_constraints(
    rules: Rule | Sequence[Rule] | None, columns: Columns, names: list[str]
) -> Linear:
    is_one = not isinstance(rules, list | tuple) or (rules and isinstance(rules[0], Mapping))
    given = [] if rules is None else [rules] if is_one else list(rules)
    each = [own for rule in given for own in _unchained(rule, names)]
    found = Linear(np.zeros((len(each), len(names))), np.zeros(len(each)), np.ones(len(each), bool))
    for i, rule in enumerate(each):
        terms, relation = _parsed(rule, names) if isinstance(rule, str) else _listed(rule, columns)
        if not np.isfinite(terms).all() or not terms[:-1].any():
            raise ValueError(f"the constraint {rule!r} needs a column, and finite numbers")
        for j in np.flatnonzero(terms[:-1]).tolist():
            if columns[j].kind != "number":
                raise ValueError(f"the constraint {rule!r} has {names[j]!r}, which is not a number")
        terms *= RELATIONS[relation] or 1
        found.coefficients[i], found.values[i] = terms[:-1], -terms[-1]
        found.is_equality[i] = RELATIONS[relation] == 0
    return found


def _unchained(rule: object, names: list[str]) -> list[object]:
    """Reads "1 <= a + b <= 2" as two."""
    if isinstance(rule, str) and not any(set(name) & set("<>≤≥=") for name in names):
        parts = re.split("(<=|>=|[<>≤≥])", rule)
        if len(parts) == 5:
            return ["".join(parts[:3]), "".join(parts[2:])]
    return [rule]


def _listed(rule: object, columns: Columns) -> tuple[Floats, str]:
    """Read a (coefficients, relation, value) tuple into the form that `_parsed` returns."""
    match rule:
        case (Mapping() as factors, str() as relation, Real() as value) if relation in RELATIONS:
            terms = np.append(np.zeros(len(columns)), -float(value))
            for name, factor in factors.items():
                number = float(factor) if isinstance(factor, Real) else math.nan
                terms[columns.position(name, "constraints")] += number
            return terms, relation
    raise ValueError(
        "a constraint is text such as 'a + 2 b <= 1', or a tuple such as "
        f"({{'a': 1, 'b': 2}}, '<=', 1), not {rule!r}"
    )


def _parsed(text: str, names: list[str]) -> tuple[Floats, str]:
    """Left side minus right, as each column's coefficient and then a constant; and the relation.

    Known names are matched whole, the longest first, so they may hold spaces, digits and signs.
    """
    name = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    relations = "|".join(RELATIONS)
    term = re.compile(
        rf"\s*(?P<sign>[-+]?)\s*(?:(?:(?P<factor>{NUMBER})\s*\*?\s*)??(?P<name>{name})"
        rf"|(?P<constant>{NUMBER}))\s*(?:(?P<relation>{relations})|(?=[-+]|$))"
    )
    terms, found, place = np.zeros(len(names) + 1), list[str](), 0
    while place < len(text) or text.rstrip().endswith(tuple(RELATIONS)):
        if not (part := term.match(text, place)):
            raise ValueError(
                f"the constraint {text!r} cannot be read from {text[place:].strip()!r}: write sums "
                f"such as 'a + 2 b <= 1', of the columns {listed(names, 12)}"
            )
        size = float(part["sign"] + (part["factor"] or part["constant"] or "1"))
        terms[names.index(part["name"]) if part["name"] else -1] += -size if found else size
        found += [part["relation"]] if part["relation"] else []
        place = part.end()
    if len(found) != 1:
        raise ValueError(f"the constraint {text!r} needs exactly one of <=, >= and =")
    return terms, found[0]
