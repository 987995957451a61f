"""Names of 60 to 200 characters leave a figure of the report's size readable."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import bnnmc
from bnnmc import plot
from bnnmc.cli.report.markup import FIGURE_INCHES
from bnnmc.plot._labels import literals
from bnnmc.plot._shortening import shortened, width
from tests.estimators.small_fits import fit_quietly, tiny

pytestmark = pytest.mark.filterwarnings("ignore::bnnmc.DataWarning")
STEM = "Stainless steel from the northern mill, annealed and pickled, "


def at_the_end(n):
    return [f"{STEM * 3}lot {k}" for k in range(n)]


def in_the_middle(n, word="grade"):
    return [f"{STEM}{word} {k}, {STEM}as delivered" for k in range(n)]


FEW, MANY, NUMBER, *TARGETS = in_the_middle(5, "column")


@pytest.fixture(scope="module")
def drawings():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({FEW: in_the_middle(3) * 20, MANY: rng.permutation(at_the_end(12) * 5)})
    X[NUMBER] = rng.normal(size=60)
    Y = pd.DataFrame(np.exp(rng.normal(size=(60, 2))), columns=TARGETS)
    model = fit_quietly(tiny(noise="gaussian", outcome="positive"), X, Y)
    classes = fit_quietly(tiny(bnnmc.BNNClassifier), X, in_the_middle(5) * 12)
    indices = bnnmc.sensitivity(model, n_points=64)
    return {
        "few levels": (plot.response, model, FEW),
        "many levels": (plot.response, model, MANY),
        "classes": (plot.response, classes, MANY),
        "two columns": (plot.effect, bnnmc.effect(model, (NUMBER, FEW), grid=(12, 3))),
        "relevance": (plot.relevance, model),
        "sensitivity": (plot.sensitivity, indices),
        "errors": (plot.predicted_vs_observed, model, X, Y),
        "calibration": (plot.calibration, model, X, Y),
        "survival": (plot.survival, bnnmc.survival(model, by=FEW)),
        "contrast": (plot.contrast, bnnmc.contrast(model, FEW, values=in_the_middle(2))),
    }


@pytest.mark.parametrize(
    "name",
    [
        *("few levels", "many levels", "classes", "two columns", "relevance", "sensitivity"),
        *("errors", "calibration", "survival", "contrast"),
    ],
)
def test_the_axes_keep_their_room_and_labels_fit_and_differ(drawings, name):
    figure = Figure(FIGURE_INCHES, layout="constrained")
    FigureCanvasAgg(figure)
    draw, *arguments = drawings[name]
    ax = draw(*arguments, ax=figure.subplots())
    figure.draw_without_rendering()
    assert min(ax.get_position().size) > 0.45
    legend = ax.get_legend()
    for each in filter(None, [ax.xaxis.label, ax.yaxis.label, ax.get_title() and ax.title, legend]):
        assert figure.bbox.padded(2).count_contains(each.get_window_extent().corners()) == 4
    for texts in ax.get_xticklabels(), ax.get_yticklabels(), legend.get_texts() if legend else []:
        assert len({text.get_text() for text in texts}) == len(texts)
        level = [text.get_window_extent() for text in texts if text.get_rotation() != 45]
        assert not any(one.overlaps(other) for one, other in combinations(level, 2))


def test_columns_in_different_figures_have_different_labels(drawings):
    model = drawings["relevance"][1]
    labels = {plot.response(model, j, ax=Figure().subplots()).get_xlabel() for j in range(3)}
    assert len(labels) == 3


@pytest.mark.parametrize("letters", [8, 14, 22, 40])
def test_shortened_names_fit_and_differ(letters):
    twice = [f"{STEM}{a} {STEM}{b} {STEM}" for a in "AB" for b in "XY"]
    runs = ["a" * n for n in (100, 101, 102)]
    names = [*at_the_end(12), *in_the_middle(12), *twice, *runs, "深" * 60, "深" * 61, "short"]
    labels = shortened(names, letters)
    assert len(set(labels)) == len(names)
    assert max(map(width, labels)) <= letters
    assert labels[-1] == "short"


def test_a_shortened_name_keeps_the_part_that_differs():
    assert shortened(at_the_end(2), 16) == ["Stainle…d, lot 0", "Stainle…d, lot 1"]
    assert all(f"grade {k}" in own for k, own in enumerate(shortened(in_the_middle(3), 22)))


def test_a_dollar_sign_stays_escaped_at_a_line_s_end():
    assert literals(["abc$def$"], 4, 2) == ["abc\\$\ndef\\$"]
