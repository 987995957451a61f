"""In a real browser, the what-if panel shows what Python makes of the same draws."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.cli.report import what_if
from bnnmc.cli.report.markup import TEMPLATES, render
from bnnmc.results.network_predictive import NetworkPredictive
from tests.estimators.small_fits import tiny
from tests.estimators.structured import TABLES, estimator

pytestmark = pytest.mark.filterwarnings(
    "ignore::bnnmc.SamplingWarning", "ignore::bnnmc.DataWarning"
)
HOSTILE = "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; \u2028 強度"
LEVEL = 0.8
PAGE = '{% extends "page.html" %}{% block body %}{% include "what_if.html" %}{% endblock %}'
# Sets each page's controls as a user would, and notes what the page then shows.
PROBE = """<script>
onload = () => {
  const pages = Array.from(frames, (frame) => frame.document);
  const found = pages.map((page) => [null, 0.15, 0.6, 1].map((share) => {
    const all = (selector, within = page) => [...within.querySelectorAll(selector)];
    const texts = (selector, within) => all(selector, within).map((each) => each.textContent);
    const fields = all("input, select");
    if (share !== null) fields.forEach((field, k) => {
      const last = field.options ? field.length - 1 : field.max;
      field.value = Math.round(last * (k % 2 ? share : 1 - share));
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return {
      title: page.title,
      images: page.images.length,
      names: texts(".controls span"),
      values: fields.map((f) => (f.selectedOptions?.[0] ?? f.nextSibling).textContent),
      classes: texts(".results label span"),
      targets: all(".results > div").map((part) => ({
        name: texts("h3", part)[0],
        figures: texts("strong", part),
        bars: all(".bars span", part).map((bar) => bar.title),
      })),
    };
  }));
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script><pre></pre>"""


def fitted_models():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({HOSTILE: rng.uniform(-2, 2, 60), "__proto__": [HOSTILE, "<b>", " b"] * 20})
    y = (np.sin(X[HOSTILE]) + rng.normal(0, 0.3, 60)).rename(HOSTILE + "y")
    two = pd.DataFrame({"a": y, "b": 1e6 + 50 * y**2})
    rich = pd.DataFrame({"skewed": np.exp(2 * rng.normal(size=240)), "jump": rng.random(240)})
    rich["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(240) * 5, "h")
    rich["site"] = [f"s{k % 40}" for k in range(240)]
    rich["size"] = pd.Categorical(["S", "L", "M"] * 80, ["S", "M", "L"], ordered=True)
    rich["gaps"] = np.where(np.arange(240) % 9, rng.integers(0, 9, 240), np.nan)
    rich["id"] = [f"row {k}" for k in range(240)]
    jumping = 4.0 * (rich["jump"] > 0.5) + rng.normal(0, 0.1, 240)
    few = X[:4], np.exp(y[:4] / 3) / 100
    visits = X.assign(who=[f"person {k % 45}" for k in range(60)])
    return {
        "ids": tiny(noise="gaussian", outcome="real", n_draws=100).fit(visits, y),
        "default": tiny().fit(X, y),
        "dilutions": tiny().fit(X, 2 ** np.round(2 * y)),
        "features": tiny(noise="gaussian", outcome="real").fit(rich, jumping),
        # Repeats show that there is no noise, so between the rows predictions have added tails.
        "tails": tiny(n_warmup=60, n_draws=150).fit(X[:4], y[:4], sample_weight=10),
        "warped": tiny(outcome="positive").fit(*few),
        "counts": tiny(outcome="count").fit(X, np.round(np.exp(y + 1))),
        "bounds": tiny(outcome=bnnmc.Outcome(-0.5, 0.5)).fit(X, y.clip(-0.5, 0.5)),
        "mixture": tiny(noise="mixture", outcome="real").fit(X, two),
        "student": tiny(noise="student", activation="relu", hidden=(3, 2)).fit(X, two),
        "laplace": tiny(noise="laplace", activation="logistic", inputs="standard").fit(X, y),
        "varying": tiny(noise="heteroscedastic", monotone={0: 1}).fit(X, two),
        "panel": estimator("panel").fit(*TABLES["panel"][:2]),
        "groups": estimator("two targets").fit(*TABLES["two targets"][:2]),
        "ordered": estimator("ordered").fit(*TABLES["ordered"][:2]),
        "binary": tiny(bnnmc.BNNClassifier).fit(X, np.where(y > 0, HOSTILE, "no")),
        "classes": tiny(bnnmc.BNNClassifier).fit(X, np.digitize(y, [-0.5, 0.5])),
    }


@pytest.fixture(scope="module")
def panels(tmp_path_factory):
    """By name: a model, and what its page shows at each setting of the controls."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    folder, models = tmp_path_factory.mktemp("panels"), fitted_models()
    for name, model in models.items():
        panel = what_if.what_if_panel(model, LEVEL)
        page = TEMPLATES.from_string(PAGE).render(title="unchanged", what_if=panel)
        (folder / f"{name}.html").write_text(page, encoding="utf-8")
    frames = "".join(f'<iframe src="{name}.html"></iframe>' for name in models)
    (probe := folder / "probe.html").write_text(PROBE + frames)
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    flags += " --allow-file-access-from-files --user-data-dir=profile --dump-dom"
    command = [chromium, *flags.split(), probe.as_uri()]
    dom = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=120).stdout
    shown = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom.decode(), re.DOTALL)[1]))
    return dict(zip(models, zip(models.values(), shown, strict=True), strict=True))


def cells_shown(model, views):
    """From the controls' own words."""
    rows = pd.DataFrame([view["values"] for view in views], columns=views[0]["names"], dtype=object)
    assert len(rows.drop_duplicates()) == len(views)
    return model._cells(rows.reindex(columns=model.feature_names_in_))


NUMBERS = "default dilutions features tails warped counts bounds mixture student laplace varying"


@pytest.mark.parametrize("name", [*NUMBERS.split(), "panel", "groups"])
def test_a_number_has_python_s_median_interval_and_histogram(panels, name):
    model, views = panels[name]
    ensemble = what_if.panel_draws(model)
    for view, cells in zip(views, cells_shown(model, views), strict=True):
        predictive = NetworkPredictive.at(ensemble, cells[None], noise=True)
        wanted = predictive.quantile([0.5, 0.1, 0.9]).reshape(3, -1)
        assert len(view["targets"]) == wanted.shape[1]
        for k, target in enumerate(view["targets"]):
            figures, width = np.array(target["figures"], float), np.ptp(wanted[:, k])
            # An interval that is mostly the mass at a bound is narrower than the panel's grid.
            width = max(width, 0.1 * (name == "bounds"))
            np.testing.assert_allclose(figures, wanted[:, k], rtol=0, atol=0.01 * width)
            bars = [
                re.fullmatch(r"(?:.* to )?(\S+): (.*)%", bar).groups() for bar in target["bars"]
            ]
            ends, chances = np.array(bars, float).T
            # The bars' ends are rounded when they are written.
            slack = 0 if name in ("counts", "dilutions") else 0.01 * (ends[1] - ends[0])
            at_ends = NetworkPredictive.at(ensemble, np.tile(cells, (len(ends), 1)), noise=True)
            least, most = (
                at_ends.cdf(pd.DataFrame(np.tile(y[:, None], wanted.shape[1]))).reshape(len(y), -1)[
                    :, k
                ]
                for y in (ends - slack, ends + slack)
            )
            cdf = chances.cumsum() / 100
            np.testing.assert_allclose(cdf, np.clip(cdf, least, most), atol=0.012)


def test_the_cases_cover_every_feature_and_the_added_tails(panels):
    kinds = {
        each.kind for model, _ in panels.values() for each in model._fit.model.encoding.features
    }
    assert kinds >= {"value", "logarithm", "steps", "cycle", "dummies", "embedding", "flag"}
    model, views = panels["tails"]
    predictive = NetworkPredictive.at(what_if.panel_draws(model), cells_shown(model, views), True)
    assert predictive._at(slice(None))._tails[1].max() > 0.05


@pytest.mark.parametrize("name", ["binary", "classes", "ordered"])
def test_classes_have_python_s_probabilities(panels, name):
    model, views = panels[name]
    wanted = what_if.panel_draws(model).function_moments(cells_shown(model, views))[0]
    shown = [[float(text[:-1]) / 100 for text in v["targets"][0]["figures"]] for v in views]
    np.testing.assert_allclose(shown, wanted, atol=0.001)
    assert views[0]["classes"] == list(map(str, model.classes_))


def test_a_row_is_given_a_new_id(panels):
    model, views = panels["ids"]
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


def test_hostile_names_stay_text(panels):
    for view in panels["default"][1]:
        assert (view["title"], view["images"]) == ("unchanged", 0)
        assert view["names"] == [HOSTILE, "__proto__"]
        assert view["targets"][0]["name"] == HOSTILE + "y"
    assert HOSTILE in [view["values"][1] for view in panels["default"][1]]


def test_a_wide_table_has_controls_for_the_most_relevant_inputs(monkeypatch):
    monkeypatch.setattr(what_if, "MOST_CONTROLS", 1)
    X = np.random.default_rng(0).normal(size=(30, 3))
    model = tiny(n_warmup=40).fit(X, 3 * X[:, 1])
    controls = what_if.what_if_panel(model, LEVEL).data["controls"]
    assert [(c["shown"], len(c["labels"]) > 1) for c in controls] == [
        (k == 1,) * 2 for k in range(3)
    ]
    monkeypatch.setattr(what_if, "MOST_WEIGHTS", 10)
    assert "too large" in render("what_if.html", what_if=what_if.what_if_panel(model, LEVEL))
