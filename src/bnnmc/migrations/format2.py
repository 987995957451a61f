"""Format 2 stored less of how columns were read, and took weights as they were given."""

from bnnmc.data.stored import Saved

# By the type of a column, the entries that it lacked, at the values that give its behaviour.
LATER_ENTRIES: dict[str, Saved] = {
    "number": {"decimal": None, "sentinels": (), "currency": None},
    "date": {"first_year": 1969},
    "unused": {"labels": None},
}


def estimator_state(state: Saved) -> Saved:
    """A network estimator's state in format 3, from a file's or a pickle's."""
    state = {"missing_values": "auto"} | state
    if "fit_" not in state:
        return state
    model = {"weight_scale": 1.0, "most_copies": None} | state["fit_"]["model"]
    model["columns"] = [LATER_ENTRIES.get(each["type"], {}) | each for each in model["columns"]]
    return state | {"fit_": state["fit_"] | {"model": model}}
