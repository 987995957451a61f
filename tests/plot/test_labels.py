import subprocess
import sys

from matplotlib.cbook import is_math_text
from matplotlib.text import Text

from bnnmc import plot
from bnnmc.decisions.names import position
from bnnmc.plot._labels import literal
from bnnmc.plot._shortening import width


def test_no_name_is_read_as_mathematics(regressor, classifier, one_input, X, Y, labels, ax):
    for draw in [
        lambda: plot.fit(one_input, ax=ax),
        lambda: plot.predicted_vs_observed(regressor, X, Y, ax=ax),
        lambda: plot.residuals(regressor, X, Y, ax=ax),
        lambda: plot.calibration(regressor, X, Y, ax=ax),
        lambda: plot.calibration(classifier, X, labels, output=0, ax=ax),
        lambda: plot.histogram(regressor, ax=ax),
        lambda: plot.relevance(regressor, ax=ax),
        lambda: plot.response(classifier, "kind", ax=ax),
    ]:
        ax.clear()
        texts = [text.get_text() for text in draw().findobj(Text)]
        assert any("$" in text for text in texts)
        assert not any(map(is_math_text, texts))


def test_a_long_name_keeps_both_ends():
    assert literal("a" * 50 + "b" * 50) == "a" * 19 + "…" + "b" * 20


def test_a_class_that_is_a_number_comes_before_an_index():
    assert position("output", 1, [1, 2]) == 0
    assert position("output", 1, ["a", "b"]) == 1


def test_the_module_imports_without_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; import bnnmc.plot"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_room_for_a_legend_outlasts_a_line_added_by_the_user(one_input, ax):
    top = plot.fit(one_input, ax=ax).get_ylim()[1]
    ax.plot([0, 1], [0, 0])
    assert ax.get_ylim()[1] >= top


def test_a_wide_character_counts_as_two_letters():
    assert [width(name) for name in ("depth", "глубина", "深さ")] == [5, 7, 4]
