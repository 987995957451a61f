from pathlib import Path

import pandas as pd
import pytest

import bnnmc


def test_explain_ranks_the_inputs_and_writes_pythons_indices(run):
    result = run("explain numbers.bnn --range load=0..2 -o shares.csv")
    lines = result.out.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["steel", "load", "idle"]
    assert "Effect on strength" in result.out
    expected = bnnmc.sensitivity(bnnmc.load("numbers.bnn"), {"load": (0, 2)}).total
    assert pd.read_csv("shares.csv")["total"].tolist() == pytest.approx(expected, abs=1e-4)


def test_explain_draws_the_effects_that_are_asked_for(run):
    result = run(
        "explain classes.bnn --effect LOAD steel --choices load=1,3 --set idle=2 -o a.html"
    )
    assert "probability of pass" in result.out
    assert [line[:7] for line in result.out.splitlines()[-2:]] == ["3, hard", "3, mild"]
    assert Path("a.html").read_text().count("<img") == 2


def test_explain_prints_each_decade_of_an_input_that_spans_several(run, parts):
    parts.assign(load=[10.0 ** (k % 7 - 4) for k in range(60)]).to_csv("doses.csv", index=False)
    run("fit doses.csv {numbers} -o doses.bnn")
    out = run("explain doses.bnn --effect load").out
    assert "Varied on a log scale: 'load'" in out
    doses = [line.split()[0] for line in out.splitlines()[-13::2]]
    assert doses == ["0.0001", "0.001", "0.01", "0.1", "1", "10", "100"]


@pytest.mark.parametrize("path", ["next.csv", "next.xlsx"])
def test_suggestions_can_be_filled_in_and_added(run, path):
    line = f"suggest numbers.bnn --maximize strength -n 2 --range load=1..3 --set idle=2 -o {path}"
    assert "suggestion 2: strength" in run(line).err
    rows = pd.read_csv(path) if path.endswith("csv") else pd.read_excel(path, engine="openpyxl")
    assert list(rows) == ["load", "idle", "steel", "strength"]
    assert rows.iloc[0].tolist()[:3] == [3, 2, "hard"]
    assert rows["strength"].isna().all()
    if path.endswith("csv"):
        rows.assign(strength=5).to_csv(path, index=False)
        assert "adding 2 rows" in run(f"update numbers.bnn {path}").err
    again = run(f"suggest numbers.bnn parts.csv --learn -o {path}")
    assert "kept as" in again.err  # it may have been filled in


def test_candidates_keep_their_own_columns(run):
    Path("c.csv").write_text("id;steel;Load;idle\n007;mild;1,5;1\n008;hard;3,5;1\n009;hard;0,5;1\n")
    header = "id,steel,Load,idle,"
    for options, rows in [
        ("numbers.bnn c.csv --maximize strength", "strength\n008,hard,3.5,1,\n"),
        ("numbers.bnn c.csv --aim strength=1.4", "strength\n007,mild,1.5,1,\n"),
        (
            "numbers.bnn c.csv --maximize strength --below strength=1.6",
            "strength\n007,mild,1.5,1,\n",
        ),
        ("numbers.bnn c.csv --learn --constraint 'load <= idle'", "strength\n009,hard,0.5,1,\n"),
        ("classes.bnn c.csv --maximize pass", "grade\n008,hard,3.5,1,\n"),
    ]:
        assert run(f"suggest {options}").out == header + rows, options
    Path("busy.csv").write_text("steel,load,idle,strength\nhard,3.5,1,\n")
    assert "008" not in run("suggest numbers.bnn c.csv --maximize strength --pending busy.csv").out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("suggest numbers.bnn", "a model needs a goal: give --maximize"),
        ("suggest numbers.bnn --maximize strenght", "did you mean 'strength'"),
        ("suggest numbers.bnn --aim strength=high", "'high' is not a number"),
        ("suggest numbers.bnn --learn --range load=3", "COL=LOW..HIGH"),
        ("suggest numbers.bnn --learn --range load=3..1", "lower end comes first"),
        ("suggest numbers.bnn --learn --range load=0..x", "'x' is not a number"),
        ("suggest numbers.bnn --learn --range steel=a..b", "use --choices"),
        ("explain numbers.bnn --set steel=soft", "'soft' was not in the training"),
        ("suggest numbers.bnn --learn --set load=1 --range load=0..1", "already given"),
        ("suggest numbers.bnn --learn --above strength=2 --below strength=1", "no value of"),
        ("suggest numbers.bnn parts.csv --learn --set load=1", "without a table"),
        ("suggest numbers.bnn parts.csv --learn -o parts.csv", "would overwrite an input"),
        ("explain numbers.bnn --set load", "needs COL=VALUE"),
        ("explain numbers.bnn --effect load idle steel", "repeat it for more"),
        ("explain numbers.bnn -o shares.png", "must end in .html"),
    ],
)
def test_bad_options_name_their_cause(run, line, words):
    result = run(line)
    assert result.code != 0
    assert words in result.err
