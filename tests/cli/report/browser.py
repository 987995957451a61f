"""Plays scenes on what-if panels, all in one run of Chromium."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

from bnnmc.cli.report.markup import TEMPLATES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run "
    "--allow-file-access-from-files --user-data-dir=profile --dump-dom"
)
PAGE = '{% extends "page.html" %}{% block body %}{% include "what_if.html" %}{% endblock %}'


def play(folder, panels, scenes):
    """For each panel, what it shows after each of its scenes. probe.js says what those hold."""
    template = TEMPLATES.from_string(PAGE)
    for k, panel in enumerate(panels):
        page = template.render(title="unchanged", what_if=panel)
        (folder / f"{k}.html").write_text(page, encoding="utf-8")
    script = f"const scenes = {json.dumps(scenes)};\n"
    (folder / "probe.js").write_text(script + Path(__file__).with_name("probe.js").read_text())
    frames = "".join(f'<iframe hidden src="{k}.html"></iframe>' for k in range(len(panels)))
    (probe := folder / "probe.html").write_text(
        f'<script src="probe.js"></script><pre></pre>{frames}'
    )
    command = [CHROMIUM, *FLAGS.split(), probe.as_uri()]
    dom = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=120).stdout
    shown = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom.decode(), re.DOTALL)[1]))
    assert not shown["errors"]
    return shown["views"]
