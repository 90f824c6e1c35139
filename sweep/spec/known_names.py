"""The names that MXNet 1.9.1 knows, as shipped data.

With them `plan` finds a misspelling without a build, a name that only an older release lacks is known to be no
mistake, and `coverage` can tell which operators of a release are new. A test holds them to the real registry.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class KnownNames(NamedTuple):
    # The operators that coverage is counted against, each with the types of its parameters.
    differentiable: dict[str, dict[str, str]]
    # The rest of the registry, likewise, without aliases and backward operators.
    other: dict[str, dict[str, str]]
    # Gluon's own blocks, each with its parameters.
    blocks: dict[str, list[str]]
    # Operators whose gradient is zero or absent by design, such as samplers.
    without_gradient: list[str]
    # The further lists that coverage is counted against. An operator may be in several.
    lists: dict[str, list[str]]


@cache
def known_names() -> KnownNames:
    return KnownNames(**json.loads(Path(__file__).with_name("known_names.json").read_text("utf-8")))
