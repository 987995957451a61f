"""A campaign through the command line alone, on a workbook that is edited between calls."""

import io
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.worksheet.table import Table

import bnnmc
from bnnmc.cli.commands import suggest

QUICK = "--jobs 1 --effort 0.3"
LINE = "design --range heat=60..160 --choices solvent=water,=oil --maximize gain -n 6 -o book.xlsx"


def start(run, made=[]):  # noqa: B006
    """A new book. Its design is searched for only once."""
    if not made:
        run(LINE)
        made.append(Path("book.xlsx").read_bytes())
    Path("book.xlsx").write_bytes(made[0])


def runs():
    return pd.read_excel("book.xlsx", "runs", engine="openpyxl")


def edit(change, sheet="runs"):
    book = openpyxl.load_workbook("book.xlsx")
    change(book[sheet])
    book.save("book.xlsx")


def fill_in(results):
    """`results` maps a run, as a dict, to its results."""

    def change(sheet):
        names = [cell.value for cell in sheet[1]]
        for row in sheet.iter_rows(min_row=2):
            cells = dict(zip(names, row, strict=True))
            for name, value in results({key: own.value for key, own in cells.items()}).items():
                cells[name].value = cells[name].value or value

    edit(change)


def put(sheet="runs", **cells):
    edit(lambda own: [own.__setitem__(*each) for each in cells.items()], sheet)


def parts():
    with zipfile.ZipFile("book.xlsx") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_in_runs(old, new):
    """As a spreadsheet would save it, with the values of its formulas."""
    found = parts()
    assert old in found["xl/worksheets/sheet1.xml"]
    found["xl/worksheets/sheet1.xml"] = found["xl/worksheets/sheet1.xml"].replace(old, new)
    with zipfile.ZipFile("book.xlsx", "w") as archive:
        for name, part in found.items():
            archive.writestr(name, part)


def test_a_campaign_goes_from_no_rows_to_a_recommendation(run):
    def reactor(own):
        gain = 80 - (own["heat"] - 120) ** 2 / 60 + own["b"] / 10 + 6 * (own["salt"] == "KCl")
        return {
            "gain": "FAILED" if own["heat"] > 145 else gain,
            "cost": own["heat"] / 10 + own["b"],
        }

    made = run(
        "design --range heat=60..160/5 --range a=20..90 --range b=10..80 --choices salt=NaCl,KCl "
        "--constraint 'a + b = 100' --maximize gain --minimize cost --noise none -n 12 -o book.xlsx"
    )
    assert "heat: 60 to 160, in steps of 5" in made.out
    assert list(runs())[:7] == ["run", "heat", "a", "b", "salt", "gain", "cost"]
    for _ in range(2):
        fill_in(reactor)
        added = run(f"suggest book.xlsx -n 3 {QUICK}").table
        pd.testing.assert_frame_equal(added, runs()[-3:][list(added)].reset_index(drop=True), False)
        assert (added.gain_lower <= added.gain_upper).all()
        put("settings", D8=60)  # a may no longer exceed this
    book = runs()
    assert book.run.tolist() == list(range(1, 19))
    assert (book.a + book.b == 100).all()
    assert not (book.heat % 5).any()
    assert (book.a[-3:] <= 60).all()
    assert not book.duplicated(["heat", "a", "salt"]).any()
    fill_in(reactor)
    front = run(f"best book.xlsx -n 4 --plot front.png {QUICK}").table
    assert front.gain_mean.is_monotonic_decreasing
    assert front.cost_mean.is_monotonic_decreasing
    assert len(front) > 1
    assert Path("front.png").read_bytes().startswith(b"\x89PNG")
    (recipe,) = run(f"best book.xlsx --maximize gain --below cost=70 {QUICK}").table.to_dict(
        "records"
    )
    truth = reactor(recipe)
    assert truth["cost"] <= 70
    assert truth["gain"] > 83  # of 91.8 at best, and 65 on average
    assert recipe["chance"] >= 0.95


def test_without_results_the_design_goes_on_and_text_stays_text(run):
    start(run)
    put(D2="Failed: it boiled", D3=4.5)
    result = run("suggest book.xlsx -n 4")
    assert "1 done, 1 failed, 4 pending" in result.err
    assert "fill the space further" in result.err
    assert not runs().duplicated(["heat", "solvent"]).any()
    cells = [row[2] for row in openpyxl.load_workbook("book.xlsx")["runs"].iter_rows(min_row=8)]
    assert {(cell.value, cell.data_type) for cell in cells} == {("water", "s"), ("=oil", "s")}


def test_all_that_a_person_added_is_kept(run):
    def decorate(sheet):
        sheet["H1"], sheet["H2"], sheet["A9"], sheet["D9"] = "twice", "=2*B2", "Mean", 7
        sheet["B2"].comment, sheet["B7"].number_format = Comment("recheck", ""), "0.0"
        (chart := BarChart()).add_data(Reference(sheet, 2, 2, 2, 7))
        sheet.add_chart(chart, "K2")
        sheet.parent.create_sheet("notes")["A1"] = "kept"
        sheet.add_table(Table(displayName="Runs", ref="A1:H7"))

    start(run)
    edit(decorate)
    replace_in_runs(b"2*B2</f><v />", b"2*B2</f><v>246</v>")
    before = parts()
    assert run("suggest book.xlsx").code == 0
    changed = {name for name, part in parts().items() if part != before[name]}
    assert changed == {"xl/worksheets/sheet1.xml", "xl/tables/table1.xml"}
    assert run("suggest book.xlsx").code == 0
    sheet = openpyxl.load_workbook("book.xlsx", data_only=True)["runs"]
    assert [row[0].value for row in sheet][6:] == [6, 7, "Mean", 8]
    assert (sheet["H2"].value, sheet["B8"].number_format) == (246, "0.0")
    assert sheet.tables["Runs"].ref == "A1:H8"


def test_a_formula_that_was_filled_down_gives_no_result_until_it_is_fed(run):
    start(run)
    put(H1="mass", H2=9, **{f"D{line}": f"=H{line}/B{line}" for line in range(2, 10)})
    replace_in_runs(b"B2</f><v />", b"B2</f><v>0.1</v>")
    replace_in_runs(b"</f><v />", b"</f><v>0</v>")
    assert "1 done, 0 failed, 5 pending" in run("suggest book.xlsx").err
    row = openpyxl.load_workbook("book.xlsx")["runs"][8]
    assert (row[0].value, row[3].value) == (7, "=H8/B8")


@pytest.mark.parametrize("owner", ["~$book.xlsx", ".~lock.book.xlsx#"])
def test_a_book_that_is_open_is_left_alone(run, owner):
    start(run)
    before = parts()
    Path(owner).touch()
    assert "is open in a spreadsheet" in run("suggest book.xlsx").err
    assert run("suggest book.xlsx -o copy.xlsx").code == 0
    assert (parts(), len(pd.read_excel("copy.xlsx", engine="openpyxl"))) == (before, 7)


def test_results_that_are_saved_during_a_call_are_not_lost(run, monkeypatch):
    def slowly(*arguments, choose=suggest._next_runs):
        put(D2=55)
        return choose(*arguments)

    start(run)
    monkeypatch.setattr(suggest, "_next_runs", slowly)
    assert "has just been changed" in run("suggest book.xlsx").err
    assert (len(runs()), runs().gain[0]) == (6, 55)


def test_a_failed_write_or_a_second_design_loses_nothing(run, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    start(run)
    before, files = parts(), sorted(Path().iterdir())
    assert "exists already" in run(LINE).err
    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in run("suggest book.xlsx").err
    assert (parts(), sorted(Path().iterdir())) == (before, files)


def calculated(**values):
    """Gives formulas the values that a spreadsheet would have saved: 0 unless stated."""
    for cell, value in values.items():
        text = openpyxl.load_workbook("book.xlsx")["runs"][cell].value[1:]
        old = f'<c r="{cell}"><f>{text}</f><v'.encode()
        replace_in_runs(old + b" />", old + f">{value}</v>".encode())
    if b"<v />" in parts()["xl/worksheets/sheet1.xml"]:
        replace_in_runs(b"</f><v />", b"</f><v>0</v>")


@pytest.mark.parametrize(
    ("formula", "value", "n_done"),
    [
        ("='raw data'!A2", 0, 0),
        ("='raw data'!A1", 0, 1),
        ("=100*(H2-I2)/H2", 100, 0),
        ("=J2", 0, 0),
        ("=AVERAGE(H2:I2)", 9, 1),
        ("=IF(ISBLANK(I2),H2,H2+I2)", 9, 1),
        ("=VLOOKUP(A2,'raw data'!A:B,2,0)", 0, 0),
        ("=B2/10", 7, 1),
    ],
)
def test_a_formula_is_a_result_only_once_it_has_its_data(run, formula, value, n_done):
    start(run)
    edit(lambda sheet: sheet.parent.create_sheet("raw data").append([0]))
    put(H1="in", I1="out", J1="ratio", H2=9, J2="=I2/H2", K2="=1+1", D2=formula)
    calculated(D2=value, K2=2)
    assert f" {n_done} done, 0 failed, {6 - n_done} pending" in run("suggest book.xlsx").err


def test_new_runs_take_prepared_rows_and_leave_no_stale_values(run):
    start(run)
    put(H1="operator", H8="Ann", A8=11, A9=12, A10=13, D2=5, D8="=B8/10", D9="=B9/10")
    put(A12="best", B12=100, D12="=MAX(D2:D10)")
    calculated(D12=5)
    assert run("suggest book.xlsx -n 2").table.run.tolist() == [11, 12]
    assert runs().heat[6:9].notna().tolist() == [True, True, False]
    assert "1 done, 0 failed, 7 pending" in run("suggest book.xlsx").err


def test_the_first_runs_keep_away_from_failures(run):
    start(run)
    fill_in(lambda own: {"gain": "FAILED" if own["heat"] > 100 else 1})
    assert run("suggest book.xlsx -n 6").table.heat.max() < 120


def test_a_book_is_fitted_as_its_settings_say(run):
    start(run)
    fill_in(lambda own: {"gain": own["heat"] / 10, "gain_predicted": own["run"] % 3})
    put("settings", A11="measure", B11="colour")
    put(H1="colour", B8=100, C8="water", B9=1000, C9="water", D9=900)
    assert run("fit book.xlsx {tiny} -o m.bnn").code == 0
    assert list(bnnmc.load("m.bnn").feature_names_in_) == ["heat", "solvent"]
    assert "first make a model" in run("export book.xlsx -o m.onnx").err
    found = run(f"best book.xlsx --range heat=70.5..80 {QUICK}")
    assert found.table.heat[0] in range(71, 81)
    assert "row 9, column 'heat': 1000 is far" in found.err
    assert "row 9, column 'gain': 900 is far" in found.err


def test_an_update_takes_no_formula_that_lacks_its_data(run):
    start(run)
    put(D2=1.5, D3=2.5, D4=4.5, D5=3.5)
    assert run("fit book.xlsx {tiny} -o m.bnn").code == 0
    put(H1="mass", H6=9, D6="=H6/2", D7="=H7/2")
    calculated(D6=4.5)
    assert "adding 1 row to 4" in run("update m.bnn book.xlsx").err


def test_settings_are_read_as_people_type_them(run):
    start(run)
    put(
        "settings",
        A7=" Input",
        C7="0,5",
        D7="50",
        E7=None,
        F7="LOG",
        G8="a; b",
        H8=None,
        A9="Maximise",
    )
    edit(lambda sheet: sheet.delete_rows(2, 6))
    new = run("suggest book.xlsx -n 8").table
    assert new.heat.between(0.5, 50).all()
    assert 3 < new.heat.median() < 8
    assert (sorted(set(new.solvent)), runs().run.tolist()) == (["a", "b"], list(range(1, 9)))


@pytest.mark.parametrize(
    ("sheet", "cells", "words"),
    [
        ("settings", {"A7": "inputs"}, "sheet 'settings', row 7: the setting 'inputs' is none of"),
        ("settings", {"D7": "hot"}, "row 7: 'hot' is not a number"),
        ("settings", {"D7": 10}, "row 7: a range's lower end comes first"),
        ("settings", {"G7": 3}, "row 7: an input needs either low and high, or values"),
        ("settings", {"E9": 3}, "row 9: maximize takes nothing in the column 'step'"),
        ("settings", {"B8": "Heat"}, "row 8: an earlier row has 'heat' already"),
        ("settings", {"B9": "yield"}, "has no column 'yield'"),
        ("settings", {"A10": "constraint", "B10": "heat >= 500"}, "no point was found"),
        ("settings", {"K8": "ask"}, "row 8: there is a gap before 'ask'"),
        ("runs", {"D3": "good"}, "row 3, column 'gain': 'good' is not a number (leave it"),
        ("runs", {"B4": "hot"}, "row 4, column 'heat': 'hot' is not a number"),
    ],
)
def test_a_slip_is_named_and_changes_nothing(run, sheet, cells, words):
    start(run)
    put(sheet, **cells)
    before, result = parts(), run("suggest book.xlsx")
    assert (result.code, parts()) == (1, before)
    assert words in result.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("design --maximize gain", "must name an input"),
        ("design --range a=1..5", "must name a result"),
        ("design --range run=1..5 --target y", "would be named 'run'"),
        ("design --range a=0..5 --log a --target y", "above 0"),
        ("design --range a=1..5/9 --target y", "a step of 9 does not fit"),
        ("design --range a=1..5 --maximize y --minimize Y", "two goals"),
        ("best numbers.bnn", "needs a goal"),
        ("best numbers.bnn --maximize strength --plot a.png", "two or more"),
    ],
)
def test_bad_options_name_their_cause(run, line, words):
    assert words in run(line).err


def test_a_model_file_gives_the_least_load_that_meets_a_spec(run):
    recipe = run("best numbers.bnn --minimize load --above strength=3 --chance 0.9").table
    assert (recipe.steel[0], recipe.chance[0]) == ("hard", pytest.approx(0.9, abs=0.02))
    assert 1 < recipe.load[0] < 2


def test_a_model_file_remembers_failed_runs(run):
    Path("c.csv").write_text("load,idle,steel\n4,1,hard\n1,1,mild\n")
    Path("lost.csv").write_text("load,idle,steel,strength\n4,1,hard,FAILED\n")
    ask = "c.csv --maximize strength"
    assert run(f"suggest numbers.bnn {ask}").table.load[0] == 4
    assert "took 1 run as FAILED" in run("update numbers.bnn lost.csv").err
    assert run(f"suggest numbers.bnn {ask}").table.load[0] == 1
    with open("parts.csv", "a") as file:
        file.write("4,1,hard,failed,fail\n")
    run("fit parts.csv {numbers} -o fresh.bnn")
    assert len(pd.read_csv(io.StringIO(run(f"suggest fresh.bnn {ask} -n 2").out))) == 1
