"""The manual's samples and the short examples run as written, and its links lead somewhere.

A fragment that cannot run by itself is fenced as `py` rather than `python`.
"""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from bnnmc.cli.arguments import build_parser
from bnnmc.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
README, CHANGES = ROOT / "README.md", ROOT / "CHANGELOG.md"
TEXTS = {
    page: page.read_text(encoding="utf-8") for page in [README, CHANGES, *ROOT.glob("docs/*.md")]
}
PAGES = sorted(page for page, text in TEXTS.items() if "```python" in text)
EXAMPLES = sorted(ROOT.glob("examples/*.py"))  # not the paper's experiments, which take minutes

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")


@pytest.fixture(autouse=True)
def own_folder_without_a_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples/data", "examples/data")
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_samples_of_a_page_run_in_order(page):
    text, namespace = TEXTS[page], {"__name__": "__main__"}
    samples = list(SAMPLE.finditer(text))
    assert len(samples) == text.count("```python")
    for sample in samples:
        # So that a traceback gives the page's own line numbers.
        padding = "\n" * text.count("\n", 0, sample.start(2))
        exec(compile(padding + textwrap.dedent(sample[2]), page, "exec"), namespace)


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.name)
def test_an_example_prints_or_saves_something(script, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.glob("*.png"))


def commands(page):
    text = TEXTS[page].replace("\\\n", "")
    samples = re.findall(r"^```sh\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    lines = re.findall(r"^bnnmc (.*)", "".join(samples), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_the_commands_of_the_readme_run_in_order():
    fit, *others = commands(README)
    assert main([*fit, "--hidden=3", "--chains=2", "--warmup=20", "--draws=20"]) == 0
    assert [main(command) for command in others] == [0, 0]


def test_every_command_has_its_options_right():
    found = [command for page in TEXTS for command in commands(page)]
    assert len(found) > 6
    for command in found:
        build_parser().parse_args(command)


def prose(page):
    return re.sub(r"^ *```.*?^ *```$", "", TEXTS[page], flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in TEXTS
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(TEXTS) - {target for target, _ in links(README)} == {README}
