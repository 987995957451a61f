"""`bnnmc resume`."""

from argparse import Namespace

from bnnmc.cli.messages import say
from bnnmc.cli.request import running_parameters
from bnnmc.cli.saved_network import is_finished
from bnnmc.cli.saving import changing_model, saving_to
from bnnmc.cli.summary import show_fit


def run(args: Namespace) -> None:
    with changing_model(args.model, args.output) as (model, destination):
        model.set_params(**running_parameters(args))
        if is_finished(model) and not args.draws:
            say(f"{args.model} is already finished; --draws N adds more draws")
        with saving_to(destination, model):
            model.resume(args.draws)
    show_fit(model, args.output or args.model)
