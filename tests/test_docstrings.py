"""Every public class, method and function says what it takes, and has an example that runs.

Examples may use `np` and `bnnmc` without importing them.
"""

import doctest
import inspect
import re
from functools import cached_property

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bnnmc
from bnnmc.results.tables import Table

DOCUMENTED = "bnnmc"


def public_objects():
    """By qualified name, so that a method that several classes inherit comes once."""
    modules = bnnmc, bnnmc.plot, bnnmc.scorers
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    found = {}
    for item in filter(callable, [*exported, Table]):
        members = inspect.getmembers_static(item) if inspect.isclass(item) else []
        for member in [item, *(member for name, member in members if not name.startswith("_"))]:
            code = getattr(member, "fget", None) or getattr(member, "func", member)
            if callable(inspect.unwrap(code)) and is_documented(code) and member is not OWN_USE:
                # A plot may have the name of the function whose result it draws.
                is_twin = (
                    code.__module__.startswith("bnnmc.plot") and code.__name__ in bnnmc.__all__
                )
                found["plot." * is_twin + code.__qualname__] = member
    return found


def is_documented(code):
    return (getattr(code, "__module__", None) or "").startswith(DOCUMENTED)


def section(text, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", text, re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


OWN_USE = vars(Table)["of"]  # users get tables, and do not make them
# Nor do they call the constructors of these.
RETURNED = {
    Table,
    bnnmc.Comparison,
    bnnmc.Diagnostics,
    bnnmc.Effect,
    bnnmc.GridPosterior,
    bnnmc.ImportanceSample,
    bnnmc.IndependenceChain,
    bnnmc.PointEstimate,
    bnnmc.Posterior,
    bnnmc.Predictive,
    bnnmc.PriorPredictive,
    bnnmc.Sensitivity,
    bnnmc.Contrast,
    bnnmc.Survival,
    bnnmc.Contributions,
    bnnmc.Propagation,
    bnnmc.Quantity,
}
PUBLIC = public_objects()
CALLED = [name for name, item in PUBLIC.items() if not isinstance(item, property | cached_property)]


def test_methods_properties_and_functions_are_all_found():
    some = {"PPCA", "LatentModel.transform", "MarkovChain.from_sequences", "MarkovChain.P", "trace"}
    assert some <= set(PUBLIC)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    text = inspect.cleandoc(PUBLIC[name].__doc__ or "")
    assert text
    if name not in CALLED:
        return
    assert ">>>" in section(text, "Examples")
    item = getattr(PUBLIC[name], "__func__", PUBLIC[name])
    if item in RETURNED or (inspect.isclass(item) and issubclass(item, Warning)):
        return
    # The fields of a result are described as its attributes.
    described = section(text, "Parameters") or section(text, "Attributes")
    headings = re.findall(r"^\S[^:\n]*", described, re.MULTILINE)
    names = set(re.findall(r"\w+", " ".join(headings)))
    assert names == set(inspect.signature(item).parameters) - {"self", "cls"}


@pytest.mark.filterwarnings("ignore::bnnmc.SamplingWarning")
@pytest.mark.parametrize("name", CALLED)
def test_an_example_gives_what_it_shows(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"np": np, "bnnmc": bnnmc}
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__ or "", names, name, None, 0)
    outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example)
    plt.close("all")
    assert outcome.attempted > 0
    assert outcome.failed == 0
