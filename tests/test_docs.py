"""The manual's samples and the demo run as written, and its links lead somewhere.

`make docs` runs the gallery, and checks the references that only the site has.
"""

import re
import runpy
import shlex
import shutil
import textwrap
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import bnnmc
from bnnmc.cli.arguments import build_parser
from bnnmc.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
README = ROOT / "README.md"
WRITTEN = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("docs/*/*.md")]
TEXTS = {page: page.read_text(encoding="utf-8") for page in WRITTEN}
PAGES = sorted(page for page, text in TEXTS.items() if "```python" in text)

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
    if "import onnxruntime" in text:
        pytest.importorskip("onnxruntime")
    for sample in samples:
        # So that a traceback gives the page's own line numbers.
        padding = "\n" * text.count("\n", 0, sample.start(2))
        exec(compile(padding + textwrap.dedent(sample[2]), page, "exec"), namespace)


def test_the_demo_beats_guessing_and_saves_its_picture(tmp_path):
    demo = runpy.run_path(str(ROOT / "examples/demo.py"))
    assert demo["rmse"] < demo["y_new"].std() / 2
    assert (tmp_path / "output/demo.png").is_file()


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


def test_the_readme_lists_every_page_that_is_more_than_a_part_of_the_site():
    own = {page for page, text in TEXTS.items() if not re.search("{toctree}|{include}", text)}
    assert own - {target for target, _ in links(README)} == {README}


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"^   (\w[\w.]*)$", (ROOT / "docs/reference/api.rst").read_text(), re.M)
    modules = {"plot": bnnmc.plot, "scorers": bnnmc.scorers}
    public = [name for name in bnnmc.__all__ if name not in modules]
    public += [f"{prefix}.{name}" for prefix, each in modules.items() for name in each.__all__]
    assert sorted(listed) == sorted(public)


def test_every_file_names_the_same_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert bnnmc.__version__ == version
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}" in TEXTS[ROOT / "CHANGELOG.md"]
