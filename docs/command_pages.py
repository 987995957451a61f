"""A Sphinx extension that writes a page for each command, from the parser behind `--help`."""

from argparse import HelpFormatter
from textwrap import dedent

from bnnmc.cli.arguments import build_parser


def page(name, parser):
    examples, formatter = dedent(parser.epilog.removeprefix("examples:\n")), HelpFormatter("")
    parts = [f"# bnnmc {name}", parser.description, f"```text\n{parser.usage}\n```"]
    parts += ["## Examples", f"```sh\n{examples}\n```"]
    # argparse has no public way to list a parser's options.
    for group in parser._action_groups:
        options = [each for each in group._group_actions if each.dest != "help"]
        parts += [f"## {group.title[0].upper()}{group.title[1:]}"] if options else []
        parts += [
            f"`{formatter._format_action_invocation(each)}`\n: {each.help}" for each in options
        ]
    return "\n\n".join(parts) + "\n"


def write_pages(app):
    (commands,) = build_parser()._subparsers._group_actions
    folder = app.srcdir / "reference" / "generated" / "commands"
    folder.mkdir(parents=True, exist_ok=True)
    for name, parser in commands.choices.items():
        (folder / f"{name}.md").write_text(page(name, parser), encoding="utf-8")


def setup(app):
    app.connect("builder-inited", write_pages)
