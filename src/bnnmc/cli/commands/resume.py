"""`bnnmc resume`."""

from argparse import Namespace

from bnnmc.cli.messages import say
from bnnmc.cli.overwriting import check_model_output
from bnnmc.cli.request import running_parameters
from bnnmc.cli.saved_network import is_finished, load_network, saving_to
from bnnmc.cli.summary import show_fit
from bnnmc.storage.atomic import has_newer_partial, partial_path


def run(args: Namespace) -> None:
    source = str(partial_path(args.model)) if has_newer_partial(args.model) else args.model
    model = load_network(source).set_params(**running_parameters(args))
    path = args.output or args.model
    check_model_output(path)
    if source != args.model:
        say(f"going on with the unfinished fit in {source}")
    if is_finished(model) and not args.draws:
        say(f"{args.model} is already finished; --draws N adds more draws")
    with saving_to(path, model):
        model.resume(args.draws)
    show_fit(model, path)
