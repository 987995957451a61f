"""The report is one page that a browser shows whole, with users' text as text."""

import base64
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bnnmc
from bnnmc.cli.stored_rows import stored_rows

AWKWARD = '<b>"$\\a$" & 強度\x07</b>'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def report(run, arguments):
    outcome = run(f"report {arguments} --folds 2 -o report.html")
    assert outcome.code == 0, outcome.err
    return Page(Path("report.html").read_text(encoding="utf-8"))


def test_a_page_from_a_model_file_has_the_scores_of_cv(run):
    page = report(run, "classes.bnn")
    accuracy = re.search(r"[\d.]+%", run("cv parts.csv {classes} --folds 2").out)[0]
    assert accuracy in page.text
    assert "Which classes get confused?" in page.text


def test_inputs_that_predict_nothing_get_a_warning(run, parts):
    parts[["idle", "strength"]].to_csv("idle.csv", index=False)
    text = report(run, "idle.csv --target strength {tiny}").text
    assert "Use this fit with care" in text
    assert "hardly better than its average" in text


def test_a_browser_shows_every_figure_and_awkward_text_stays_text(run, parts):
    awkward = parts.rename(columns={"strength": AWKWARD, "steel": "<i>"}).replace("mild", "<u>$^$")
    awkward.drop(columns=["grade", "idle"]).to_csv("awkward.csv", index=False)
    page = report(run, f"awkward.csv --target '{AWKWARD}' {{tiny}} --warmup 60 --draws 40")
    assert "This fit can be trusted" in page.text
    assert f"Predicting {AWKWARD}" in page.text
    assert not page.tags & {"b", "i", "u"}
    assert "What if?" in page.text
    images = [source.removeprefix("data:image/svg+xml;base64,") for source in page.sources]
    drawn = [ElementTree.fromstring(base64.b64decode(image, validate=True)) for image in images]
    assert any("<u>$^$" in "".join(svg.itertext()) for svg in drawn)
    assert [width > 0 for width in widths_in_chromium(Path("report.html"))] == [True] * len(drawn)


def test_no_page_lists_near_unique_ids(run, parts):
    people = np.arange(60) % 31
    table = parts.assign(who=[f"Doe-{k}" for k in people], strength=parts.load + people % 7)
    table[["who", "load", "steel", "strength"]].to_csv("ids.csv", index=False)
    run("fit ids.csv --target strength {tiny} -o ids.bnn")
    run("explain ids.bnn -o why.html")
    for page in report(run, "ids.bnn"), Page(Path("why.html").read_text(encoding="utf-8")):
        drawn = "".join(base64.b64decode(each.split(",")[1]).decode() for each in page.sources)
        assert "load" in drawn
        assert "Doe-" not in page.text + drawn
    assert "near-unique ids" in run("explain ids.bnn --effect who -o who.html").err
    assert "Doe-3" in run("explain ids.bnn --effect who --choices who=Doe-3 -o who.html").out


def widths_in_chromium(page):
    """Each image's own width, which is 0 if it fails to load."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    probe = page.with_name("probe.html")
    probe.write_text(
        f'<iframe src="{page.name}" onload="document.title = '
        '[...this.contentDocument.images].map(image => image.naturalWidth)"></iframe>'
    )
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    flags += " --allow-file-access-from-files --user-data-dir=profile --dump-dom"
    command = [chromium, *flags.split(), probe.resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return map(int, re.search("<title>(.*)</title>", dom)[1].split(","))


@pytest.mark.usefixtures("run")
def test_a_model_file_gives_back_its_stored_rows(parts):
    data = stored_rows(bnnmc.load("numbers.bnn"))
    rows = data.X.join(data.y_frame)
    pd.testing.assert_frame_equal(rows.astype(object), parts[list(rows)].astype(object))
    np.testing.assert_array_equal(data.weights, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("parts.csv", "--target COL"), ("numbers.bnn --hidden 5", "a model file has its own")],
)
def test_refusals(run, arguments, message):
    assert message in run(f"report {arguments} -o report.html").err


def test_without_matplotlib(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "pip install matplotlib" in run("report numbers.bnn -o report.html").err


def test_python_cv_and_the_report_give_one_verdict(run, parts):
    parts[["idle", "strength"]].to_csv("idle.csv", index=False)
    options = "idle.csv --target strength {tiny} --warmup 100 --draws 100"
    run(f"fit {options} -o idle.bnn")
    (problem,) = bnnmc.verdict(bnnmc.load("idle.bnn"), cv=2).problems
    assert problem in report(run, "idle.bnn").text
    assert f"Use this fit with care.\n{problem}" in run(f"cv {options} --folds 2").out


def test_dropped_rows_are_mentioned_from_a_table_and_from_its_model(run, parts):
    parts.assign(load=parts["load"].astype(object).mask(parts.index < 13, "?!")).to_csv(
        "bad.csv", index=False
    )
    run("fit bad.csv {classes} --skip-bad-rows -o bad.bnn")
    for source in "bad.bnn", "bad.csv {classes} --skip-bad-rows":
        assert "13 of the 60 rows were left out" in report(run, source).text


def test_a_model_files_input_can_be_the_group(run):
    assert "each 'steel' held out whole" in report(run, "classes.bnn --group steel").text
    assert "make the report from the table" in run("report classes.bnn --group lot -o r.html").err


def test_censored_cells_are_scored_as_bounds(run, parts):
    capped = parts["strength"].astype(object).mask(parts["strength"] > 3.5, ">3.5")
    parts.assign(strength=capped).to_csv("capped.csv", index=False)
    text = report(run, "capped.csv {numbers} --warmup 60 --draws 40").text
    assert "leave out the censored values" in text
    assert "The intervals for" not in text
    run("cv capped.csv {numbers} --folds 2 -o held.csv")
    assert pd.read_csv("held.csv")["strength_censored"].eq(parts["strength"] > 3.5).all()


def test_a_table_without_one_exact_value_gets_a_report(run, parts):
    limit = np.tile([2, 3, 4], 20)
    parts.assign(strength=limit, side=np.where(parts.strength > limit, 1, -1)).to_csv(
        "tests.csv", index=False
    )
    assert run("report tests.csv {numbers} --censored side --folds 2 -o page.html").code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "strength: the 90% intervals hold" in page
    assert "Mean log predictive probability" in page
