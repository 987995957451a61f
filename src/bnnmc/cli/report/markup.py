"""The pieces of the page. Plain strings are escaped; only `Html` goes in as it is."""

import base64
import hashlib
import io
import json
import re
import warnings
from collections.abc import Callable, Iterable
from html import escape
from importlib.resources import files

from bnnmc.results.tables import Table

SCRIPT = (files(__package__) / "what_if.js").read_text(encoding="utf-8")
SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
# Whatever got into the page, it could neither run any other script nor fetch anything.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
POLICY += f"script-src 'sha256-{SCRIPT_HASH}'"
FIGURE_INCHES = (4.4, 3.3)
# Text stays text, so the reader's fonts show any script; a fixed salt makes reruns identical.
SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "bnnmc", "font.family": "sans-serif"}
NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Html(str):
    """Markup that is safe as it stands."""


def element(tag: str, *children: str, kind: str = "") -> Html:
    inside = "".join(child if isinstance(child, Html) else escape(child) for child in children)
    attribute = f' class="{escape(kind)}"' if kind else ""
    return Html(f"<{tag}{attribute}>{inside}</{tag}>\n")


def table(content: Table) -> Html:
    return element("div", Html(content._repr_html_()), kind="table")


def figure(description: str, plot: Callable[..., object], *args: object, **options: object) -> Html:
    """What a function of `bnnmc.plot` draws, as an image inside the page."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with rc_context(SVG_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(FIGURE_INCHES, layout="constrained")
        plot(*args, ax=canvas.subplots(), **options)
        canvas.savefig(svg, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    data = base64.b64encode(NOT_IN_XML.sub(b"", svg.getvalue())).decode()
    return Html(f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{data}">\n')


def gallery(figures: Iterable[Html], *, wide: bool = False) -> Html:
    return element("div", *figures, kind="gallery wide" if wide else "gallery")


def script_with(data: object) -> Html:
    """The page's one script, after its data. Without a "<", no text in those can end a tag."""
    text = json.dumps(data, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c")
    return Html(f'<script type="application/json">{text}</script>\n<script>{SCRIPT}</script>\n')


def document(title: str, *body: Html) -> str:
    head = element(
        "head",
        Html('<meta charset="utf-8">\n'),
        Html(f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'),
        Html('<meta name="viewport" content="width=device-width, initial-scale=1">\n'),
        element("title", title),
        element("style", Html((files(__package__) / "style.css").read_text())),
    )
    return f'<!doctype html>\n<html lang="en">\n{head}{element("body", *body)}</html>\n'
