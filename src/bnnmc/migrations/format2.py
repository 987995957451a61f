"""Format 2 had no sentinels, decimal marks, centuries, kept labels or scale of the weights."""

from bnnmc.data.stored import Saved

# By the type of a column, the entries that it lacked, at the values that give its behaviour.
LATER_ENTRIES: dict[str, Saved] = {
    "number": {"decimal": None, "sentinels": ()},
    "date": {"first_year": 1969},
    "unused": {"labels": None},
}


def estimator_state(state: Saved) -> Saved:
    """A network estimator's state in format 3, from a file's or a pickle's."""
    state = {"missing_values": "auto"} | state
    if "fit_" not in state:
        return state
    model = {"weight_scale": 1.0} | state["fit_"]["model"]
    model["columns"] = [LATER_ENTRIES.get(each["type"], {}) | each for each in model["columns"]]
    return state | {"fit_": state["fit_"] | {"model": model}}
