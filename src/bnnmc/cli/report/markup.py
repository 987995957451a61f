"""Rendering the pages in templates/, and the figures that they embed."""

import base64
import hashlib
import io
import re
import warnings
from collections.abc import Callable
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

# The panel's files are joined into one script, so that the page's policy names one hash.
SCRIPT_FILES = (
    *("arrays", "network", "transformation", "counts", "prediction", "specs", "support"),
    *("parsing", "elements", "controls", "results", "main"),
)
SCRIPT = '"use strict";\n' + "\n".join(
    (files(__package__) / "templates" / "panel" / f"{name}.js").read_text(encoding="utf-8")
    for name in SCRIPT_FILES
)
SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()

TEMPLATES = Environment(
    loader=PackageLoader("bnnmc.cli.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals.update(script=SCRIPT, script_hash=SCRIPT_HASH)
TEMPLATES.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}

FIGURE_INCHES = (4.4, 3.3)
# Text stays text, so the reader's fonts show any script; a fixed salt makes reruns identical.
SVG_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "bnnmc", "font.family": "sans-serif"}
NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


class Image(NamedTuple):
    description: str
    encoded_svg: str  # in base 64


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(template).render(values)


def figure(
    description: str, plot: Callable[..., object], *args: object, **options: object
) -> Image:
    """Call a function of `bnnmc.plot` on new axes, and return its drawing."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    svg = io.BytesIO()
    with rc_context(SVG_SETTINGS), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas = Figure(FIGURE_INCHES, layout="constrained")
        plot(*args, ax=canvas.subplots(), **options)
        canvas.savefig(svg, format="svg", dpi=150, bbox_inches="tight", metadata={"Date": None})
    return Image(description, base64.b64encode(NOT_IN_XML.sub(b"", svg.getvalue())).decode())
