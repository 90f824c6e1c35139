"""Reads a mapping under `op`, which stands for all the operators whose records declare some traits."""

from sweep.errors import nearest
from sweep.operators import records
from sweep.operators.record import Trait
from sweep.spec import names
from sweep.spec.values import Mistake, Place, as_list, mistake_at

_KEYS = ("with", "without")
_TRAITS = {str(trait.name).lower(): trait for trait in Trait}


def operators_with(chosen: dict[str, object], place: Place) -> list[str]:
    """Lists the operators that have every trait under `with`, and none under `without`."""
    for key in chosen.keys() - _KEYS:
        raise Mistake((*place, key), f"unknown key '{key}' under 'op'. {nearest(key, _KEYS)}")
    with mistake_at(place):
        wanted, unwanted = (
            [_TRAITS[names.choose("trait", word, _TRAITS)] for word in as_list(chosen.get(key, []))] for key in _KEYS
        )
    found = {
        item.name for item in records().values() if all(map(item.has, wanted)) and not any(map(item.has, unwanted))
    }
    if not (wanted and found):
        raise Mistake(place, "this chooses no operator. Write a name, or traits such as `{with: [unary, sparse]}`.")
    return sorted(found)
