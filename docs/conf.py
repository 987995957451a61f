"""The manual's site. `make docs` builds it, and nothing here needs a network."""

import sys
from pathlib import Path

from numpydoc.xref import DEFAULT_LINKS
from sphinx_gallery.sorting import ExplicitOrder

import bnnmc

sys.path.insert(0, str(Path(__file__).parent))  # for command_pages

project, release = "bnnmc", bnnmc.__version__
copyright = "2026, the bnnmc developers"

extensions = [
    "command_pages",
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["tutorial/index.rst"]  # a gallery of one needs no index
nitpicky = True  # so that a reference to a name that is gone is a warning
default_role = "literal"
smartquotes = False  # a setting such as "auto" must be fit to copy
myst_enable_extensions = ["deflist"]
myst_heading_anchors = 3

CLASSES = [name for name in bnnmc.__all__ if name[0].isupper()]
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"
numpydoc_show_class_members = False
numpydoc_xref_param_type = True
numpydoc_xref_ignore = "all"
# Only our own types are links: numpydoc's defaults point to manuals that are not at hand offline.
numpydoc_xref_aliases = {name: f":emphasis:`{name}`" for name in DEFAULT_LINKS}
numpydoc_xref_aliases |= {name: f":class:`~bnnmc.{name}`" for name in CLASSES}
numpydoc_xref_aliases["Table"] = ":class:`~bnnmc.results.tables.Table`"
# Effect and effect would share a page where file names ignore letter case.
autosummary_filename_map = {
    f"bnnmc.{name}": f"bnnmc.{name}-class" for name in CLASSES if name.lower() in bnnmc.__all__
}

ORDER = ["messy_table", "forecast", "treatment", "lifetimes", "campaign", "tolerances"]
ORDER += ["paper_curves", "paper_concrete", "lecture"]
sphinx_gallery_conf = {
    "examples_dirs": ["../examples/gallery", "../examples/tutorial"],
    "gallery_dirs": ["gallery", "tutorial"],
    "filename_pattern": "",
    "within_subsection_order": ExplicitOrder([*(f"{name}.py" for name in ORDER), "*"]),
    "remove_config_comments": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
    "ignore_repr_types": "BNNRegressor",
}

html_theme = "pydata_sphinx_theme"
html_title = f"bnnmc {release}"
html_static_path, html_css_files = ["_static"], ["site.css"]
html_show_sourcelink = html_use_index = html_domain_indices = False
html_sidebars = {page: [] for page in ("index", "install", "tutorial/*")}
html_theme_options = {
    "header_links_before_dropdown": 7,
    "footer_end": [],
    # Pages with long lines of code need the room.
    "secondary_sidebar_items": {page: ["page-toc"] for page in ("*", "reference/**", "tutorial/*")}
    | {"gallery/*": [], "how-to/*": []},
}
copybutton_exclude = ".linenos, .gp, .go"


def is_foreign(app, what, name, member, skip, options):
    """Leave out what classes inherit from scikit-learn and the built-in types."""
    code = getattr(member, "fget", None) or getattr(member, "func", member)
    is_ours = (getattr(code, "__module__", None) or "").startswith("bnnmc")
    return skip or not is_ours or name == "of"  # users get tables, and do not make them


def without_private_constructor(app, what, name, member, options, signature, returned):
    """Users are given results, and do not make them."""
    is_result = what == "class" and "Parameters\n" not in member.__doc__
    return ("", None) if signature and is_result else None


def setup(app):
    app.connect("autodoc-process-signature", without_private_constructor)
    app.connect("autodoc-skip-member", is_foreign)
