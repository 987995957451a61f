"""`bnnmc export`."""

from argparse import Namespace
from pathlib import Path

from bnnmc.cli.messages import say
from bnnmc.cli.overwriting import check_path, holds_model, write_result
from bnnmc.cli.saved_network import load_to_predict
from bnnmc.storage.atomic import has_content
from bnnmc.storage.permissions import RestrictedPath


def run(args: Namespace) -> None:
    _check_output(args.output, args.model)
    content = load_to_predict(args.model)._onnx_bytes(args.level)
    write_result(content, RestrictedPath(args.output, sources=(args.model,)), is_disposable=True)
    say(f"wrote {args.output}, of {len(content) / 1e6:.1f} MB")


def _check_output(path: str, model: str) -> None:
    check_path(path, model)
    suffix = Path(path).suffix.lower()
    if holds_model(path):
        raise ValueError(f"-o {path} would overwrite a model file: name another")
    if has_content(path) and suffix != ".onnx":
        raise ValueError(f"-o {path} would overwrite a file that is not ONNX: name another")
    if suffix == ".bnn":
        raise ValueError(f"-o {path} has the name of a model file: end it in .onnx")
