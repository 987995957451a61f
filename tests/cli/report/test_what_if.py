"""In a real browser, the what-if panel shows what Python makes of the same draws."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bnnmc.cli.digits import exact_words
from bnnmc.cli.report import what_if
from bnnmc.cli.report.markup import render
from bnnmc.cli.report.panel import controls
from bnnmc.data.encoding.features import FEATURES
from bnnmc.results.network_predictive import NetworkPredictive
from tests.cli.report.browser import CHROMIUM, play
from tests.cli.report.panel_models import HOSTILE, fitted_models
from tests.estimators.small_fits import tiny

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)
LEVEL = 0.8
SHARES = None, 0.3, 1  # of the way along the sliders. None is as the page opens
NUMBERS = [
    *("default", "dilutions", "features", "tails", "warped", "counts", "bounds", "mixture"),
    *("student", "laplace", "varying", "correlated", "panel", "groups", "exposure", "trials"),
    *("treatment", "arms"),
]
# What is typed, and what it means.
READINGS = [
    ("small", "0.123456", 0.123456),
    ("small", " \N{MINUS SIGN}1,5 ", -1.5),
    ("small", "1,125", 1.125),
    ("small", "12e-1", 1.2),
    ("large", "1 234,5", 1234.5),
    ("large", "2,345.5", 2345.5),
    ("large", "1.250", 1.25),
    ("day", "2024-02-29", "2024-02-29"),
    ("day", "2024-11-03T17:45", "2024-11-03 17:45"),
    ("day", "3.11.2024", "2024-11-03"),
    ("day", "4/25/2024 6:30 pm", "2024-04-25 18:30"),
    ("clock", "7:05 PM", "19:05"),
    ("clock", "12:10:30 am", "00:10:30"),
    ("wait", "90 min", "0 days 01:30:00"),
    ("wait", "1d 12,5h", "1 days 12:30:00"),
    ("wait", "2 days 03:04:05", "2 days 03:04:05"),
    ("wait", "50:30", "2 days 02:30:00"),
    ("wait", "-1 days +23:00:00", "-1 days +23:00:00"),
]
MISTAKES = [
    *(("small", text) for text in ("", "abc", "1.2.3", "1 5", "0x10", "1e999", "1.5 kg")),
    ("large", "1,250"),  # both readings are within its range
    *(("day", text) for text in ("2023-02-29", "3/4/2024", "2024", "2024-01-01 25:00")),
    *(("clock", text) for text in ("24:30", "13:00 pm")),
    *(("wait", text) for text in ("90", "3 furlongs", "")),
]
USUAL = {"sand": "30", "clay": "30", "silt": "40", "height": "175", "weight": "75", "oven": "coal"}
USUAL |= {"heat": "325", "shift": "day", "u": "0.5", "v": "0.5", "w": "0.5", "total": "1.5"}
# Changes to that row, and the columns that they should have flagged.
COMBINATIONS = [
    ({}, []),
    ({"sand": "33.3", "clay": "33.3", "silt": "33.3"}, []),
    ({"height": "195", "weight": "95"}, []),
    ({"sand": "35"}, ["sand", "clay", "silt"]),
    ({"height": "195", "weight": "55"}, ["height", "weight"]),
    ({"oven": "solar", "shift": "night"}, ["oven", "shift"]),
    ({"heat": "125"}, ["oven", "heat"]),
    ({"total": "1.9"}, ["u", "v", "w", "total"]),
    ({"heat": "225"}, ["heat"]),
    ({"heat": "400"}, ["heat"]),
]
# Further scenes by model, as what is typed in its controls.
TYPED = {
    "curved": [{"x": text} for text in ("-5", "3.5", "1e300")],
    "features": [{"skewed": "5000", "jump": "0.503"}],
    "exposure": [{"hours": "2e6"}, {"hours": "0"}],
    "trials": [{"n": "5000"}, {"n": "0"}, {"n": "2.5"}],
    "series": [{"day": text} for text in ("2024-02-03", "2024-07-01", "2024-02-03 01:00")],
    "blends": [USUAL | changes for changes, _ in COMBINATIONS],
}


class Case(NamedTuple):
    model: object
    ensemble: object  # the draws that its page has
    data: dict
    scenes: dict
    views: dict  # what the page showed after each scene

    def cells(self, view, **meant):
        """From the controls' own words. A column without a control has its first cell."""
        fitted = self.model._fitted.model
        row = dict(fitted.columns.frame(fitted.given.X[:1]).iloc[0])
        row |= dict(zip(view["names"], view["values"], strict=True)) | meant
        return self.model._cells(pd.DataFrame([row], dtype=object))

    def predictive(self, cells):
        return NetworkPredictive.at(self.ensemble, cells, noise=True)

    def slid(self):
        return [view for key, view in self.views.items() if key[0] == "slide"]


def spec_scenes(model):
    """At a training row, with limits that cut into its distribution, on its steps and bounds."""
    fitted = model._fitted.model
    cells = fitted.distinct.X[[np.isnan(fitted.distinct.X).any(axis=1).argmin()]]
    words = [exact_words(c, own)[0] for c, own in zip(fitted.columns, cells.T, strict=True)]
    row = zip(model.feature_names_in_, words, strict=True)
    typed = [(name, text) for name, text in row if name != "id"]
    predictive = NetworkPredictive.at(what_if.panel_draws(model), cells, noise=True)
    least, low, high = predictive.quantile([0.02, 0.2, 0.6]).reshape(3, -1).tolist()
    none = [""] * len(low)
    for lower, upper in (low, high), (least, none), (none, high):
        limits = [str(y) for pair in zip(lower, upper, strict=True) for y in pair]
        yield {"typed": typed, "limits": limits}


def scenes_of(name, model):
    shares = SHARES[:1] if name in ("kinds", "blends", "curved", "series") else SHARES
    found = {("slide", share): {"share": share} for share in shares}
    if name in NUMBERS:
        found |= {("spec", k): scene for k, scene in enumerate(spec_scenes(model))}
    for k, typed in enumerate(TYPED.get(name, [])):
        found["type", k] = {"typed": [*typed.items()]}
    if name == "kinds":
        for column, text, *_ in READINGS + MISTAKES:
            found[column, text] = {"share": 0.5, "typed": [(column, text)], "limits": ["100"]}
    if name == "correlated":
        for limits in ("0", "x", "0", "", "0"), ("1", "0", "0", "", "0"), ("0,5", "", "", "", "0"):
            found[limits] = {"limits": limits}
    return found


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    models = fitted_models()
    panels = [what_if.what_if_panel(model, LEVEL) for model in models.values()]
    scenes = [scenes_of(*pair) for pair in models.items()]
    shown = play(tmp_path_factory.mktemp("panels"), panels, [[*own.values()] for own in scenes])
    each = zip(models.items(), panels, scenes, shown, strict=True)
    return {
        name: Case(
            model, what_if.panel_draws(model), panel.data, own, dict(zip(own, views, strict=True))
        )
        for (name, model), panel, own, views in each
    }


def chance(texts):
    (text,) = texts
    return float(text.strip("<>%")) / 100


def assert_python_s_figures(case, view, least_width=0, **meant):
    wanted = case.predictive(case.cells(view, **meant)).quantile([0.5, 0.1, 0.9]).reshape(3, -1)
    for target, own in zip(view["targets"], wanted.T, strict=True):
        figures, width = np.array(target["figures"], float), max(np.ptp(own), least_width)
        np.testing.assert_allclose(figures, own, rtol=0, atol=0.01 * width)


@pytest.mark.parametrize("name", NUMBERS)
def test_a_number_has_python_s_median_interval_and_histogram(cases, name):
    case = cases[name]
    assert len({tuple(view["values"]) for view in case.slid()}) == len(SHARES)
    for view in case.slid():
        # An interval that is mostly the mass at a bound is narrower than the panel's grid.
        assert_python_s_figures(case, view, least_width=0.1 * (name == "bounds"))
        cells = case.cells(view)
        for k, target in enumerate(view["targets"]):
            bars = [
                re.fullmatch(r"(?:.* to )?(\S+): (.*)%", bar).groups() for bar in target["bars"]
            ]
            ends, chances = np.array(bars, float).T
            # The bars' ends are rounded when they are written.
            slack = 0 if case.ensemble.model.family.outcomes[k].step else 0.01 * (ends[1] - ends[0])
            at_ends = case.predictive(cells.repeat(len(ends), axis=0))
            least, most = (at_ends.probability(below={k: y}) for y in (ends - slack, ends + slack))
            cdf = chances.cumsum() / 100
            np.testing.assert_allclose(cdf, np.clip(cdf, least, most), atol=0.012)


@pytest.mark.parametrize("name", NUMBERS)
def test_the_chance_of_meeting_a_spec_is_python_s(cases, name):
    case = cases[name]
    for key in (key for key in case.scenes if key[0] == "spec"):
        view, texts = case.views[key], case.scenes[key]["limits"]
        above, below = (
            {k: float(text) for k, text in enumerate(texts[side::2]) if text} for side in (0, 1)
        )
        predictive = case.predictive(case.cells(view))
        for k, target in enumerate(view["targets"]):
            wanted = predictive.probability({k: above.get(k)}, {k: below.get(k)})
            assert chance(target["chance"]) == pytest.approx(wanted[0], abs=0.002)
        if len(view["targets"]) > 1:
            wanted = predictive.probability(above, below)
            assert chance(view["joint"]) == pytest.approx(wanted[0], abs=0.003)
        else:
            assert not view["joint"]


@pytest.mark.parametrize("name", ["correlated", "student"])
def test_the_joint_chances_are_not_those_of_independent_targets(cases, name):
    view = cases[name].views["spec", 0]
    product = np.prod([chance(target["chance"]) for target in view["targets"]])
    assert abs(chance(view["joint"]) - product) > 0.01


def test_a_bad_limit_is_marked_and_gives_no_chance(cases):
    case = cases["correlated"]
    for limits in ("0", "x", "0", "", "0"), ("1", "0", "0", "", "0"):
        view = case.views[limits]
        assert (view["invalid"], view["joint"]) == (["Upper limit (at most)"], [])
        assert [len(target["chance"]) for target in view["targets"]] == [0, 1, 1]
    view = case.views["0,5", "", "", "", "0"]
    wanted = case.predictive(case.cells(view)).probability(above={0: 0.5, 2: 0})
    assert chance(view["joint"]) == pytest.approx(wanted[0], abs=0.003)


@pytest.mark.parametrize(("column", "text", "meant"), READINGS)
def test_a_typed_value_is_used_as_it_is_and_moves_its_slider(cases, column, text, meant):
    case = cases["kinds"]
    view = case.views[column, text]
    place = view["names"].index(column)
    assert (view["values"][place], view["invalid"]) == (text, [])
    assert_python_s_figures(case, view, **{column: meant})
    (control,) = (each for each in case.data["controls"] if each["name"] == column)
    cell = case.cells(view, **{column: meant})[0, control["column"]]
    assert view["sliders"][place] == np.abs(np.array(control["stops"]) - cell).argmin()


@pytest.mark.parametrize(("column", "text"), MISTAKES)
def test_a_bad_entry_is_marked_and_leaves_no_figure(cases, column, text):
    view = cases["kinds"].views[column, text]
    assert view["invalid"] == [column]
    assert [view["targets"][0][part] for part in ("figures", "bars", "chance")] == [[], [], []]


@pytest.mark.parametrize(("name", "k"), [("curved", 0), ("curved", 1), ("features", 0)])
def test_a_value_beyond_the_range_is_flagged_and_predicted_as_in_python(cases, name, k):
    view, column = cases[name].views["type", k], next(iter(TYPED[name][k]))
    assert_python_s_figures(cases[name], view)
    assert view["flagged"] == [column]
    assert f"“{column}” is outside" in view["flags"][0]


def test_no_slider_s_end_is_beyond_the_range_and_nothing_is_shown_as_nan(cases):
    for case in cases.values():
        assert not any("outside" in flag for view in case.slid() for flag in view["flags"])
        assert not any(re.search("NaN|undefined", view["text"]) for view in case.views.values())


def test_an_exposure_or_trials_may_have_any_size_that_python_takes(cases):
    for name in "exposure", "trials":
        *taken, refused = (cases[name].views["type", k] for k in range(len(TYPED[name])))
        for view in taken:
            assert_python_s_figures(cases[name], view)
            assert not view["flags"]
        assert (len(refused["invalid"]), refused["targets"][0]["figures"]) == (1, [])


def test_a_time_has_its_own_drift_or_says_whose_it_has(cases):
    case = cases["series"]
    between, ahead, odd = (case.views["type", k] for k in range(3))
    for view in between, ahead:
        assert case.cells(view)[0, 1] not in case.model._fitted.model.given.X[:, 1]
        assert_python_s_figures(case, view)
        assert not view["cautions"]
    assert "that of 2024-02-03." in odd["cautions"][0]


@pytest.mark.parametrize("k", range(len(COMBINATIONS)))
def test_a_combination_unlike_the_rows_is_flagged_by_its_columns(cases, k):
    view, columns = cases["blends"].views["type", k], COMBINATIONS[k][1]
    assert view["flagged"] == columns
    assert set(re.findall("“(.*?)”", " ".join(view["flags"]))) == set(columns)


def test_every_panel_opens_without_a_flag_and_with_labelled_fields(cases):
    for name, case in cases.items():
        view = case.views["slide", None]
        assert (view["flags"], view["cautions"], view["unlabelled"]) == ([], [], 0), name


def test_a_constant_column_has_no_control(cases):
    assert cases["kinds"].slid()[0]["names"] == ["small", "large", "day", "clock", "wait"]


def test_the_cases_cover_every_feature_and_the_added_tails(cases):
    kinds = {f.kind for case in cases.values() for f in case.model._fit.model.encoding.features}
    assert kinds == set(FEATURES) - {"constant"}
    case = cases["tails"]
    predictive = case.predictive(np.vstack([case.cells(view) for view in case.slid()]))
    assert predictive._at(slice(None))._tails[1].max() > 0.05


@pytest.mark.parametrize("name", ["binary", "classes", "ordered"])
def test_classes_have_python_s_probabilities(cases, name):
    case, views = cases[name], cases[name].slid()
    cells = np.vstack([case.cells(view) for view in views])
    wanted = case.ensemble.function_moments(cells)[0]
    shown = [[float(text[:-1]) / 100 for text in v["targets"][0]["figures"]] for v in views]
    np.testing.assert_allclose(shown, wanted, atol=0.001)
    assert views[0]["classes"] == list(map(str, case.model.classes_))


def test_a_row_is_given_a_new_id(cases):
    model, views = cases["ids"].model, cases["ids"].slid()
    assert views[0]["names"] == [HOSTILE, "__proto__"]
    rows = pd.DataFrame([view["values"] for view in views], columns=views[0]["names"])
    wanted = model.predictive(rows.assign(who="a stranger")).quantile([0.5, 0.1, 0.9]).T
    shown = np.array([view["targets"][0]["figures"] for view in views], float)
    np.testing.assert_allclose(shown, wanted, atol=0.1 * np.ptp(wanted, axis=1).max())


def test_a_large_network_keeps_more_draws_where_they_disagree(monkeypatch):
    monkeypatch.setattr(what_if, "USUAL_WEIGHTS", 0)
    rng, counts = np.random.default_rng(0), []
    for shape in (600, 1), (12, 8):
        model = tiny(noise="gaussian", outcome="real", n_warmup=40, n_draws=50)
        model.fit(rng.normal(size=shape), rng.normal(size=shape[0]))
        counts.append(len(what_if.panel_draws(model).states))
    assert counts[0] == what_if.FEWEST_DRAWS < counts[1] / 2


def test_hostile_names_stay_text(cases):
    for view in cases["default"].slid():
        assert (view["title"], view["images"]) == ("unchanged", 0)
        assert view["names"] == [HOSTILE, "__proto__"]
        assert view["targets"][0]["name"] == HOSTILE + "y"
    assert HOSTILE in [view["values"][1] for view in cases["default"].slid()]


def test_a_wide_table_has_controls_for_the_most_relevant_inputs(monkeypatch):
    monkeypatch.setattr(controls, "MOST_CONTROLS", 1)
    X = np.random.default_rng(0).normal(size=(30, 3))
    model = tiny(n_warmup=40).fit(X, 3 * X[:, 1])
    found = what_if.what_if_panel(model, LEVEL).data["controls"]
    assert [(c["shown"], len(c["labels"]) > 1) for c in found] == [(k == 1,) * 2 for k in range(3)]
    monkeypatch.setattr(what_if, "MOST_WEIGHTS", 10)
    assert "too large" in render("what_if.html", what_if=what_if.what_if_panel(model, LEVEL))
