"""Reads the names that MXNet 1.9.1 knows from a shipped file. A test checks that file against the real build.

With these names, `sweep plan` finds a misspelling without a build, a name that only an older release lacks is known to
be no mistake, and `sweep coverage` can tell which operators of a release are new.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple


class KnownNames(NamedTuple):
    # Coverage is counted against these operators. Each comes with the types of its parameters.
    differentiable: dict[str, dict[str, str]]
    # This is the rest of the registry in the same form, without aliases and backward operators.
    other: dict[str, dict[str, str]]
    # These are Gluon's own blocks, each with its parameters.
    blocks: dict[str, list[str]]
    # The gradient of these operators, such as those that draw random numbers, is zero or absent by design.
    without_gradient: list[str]
    # Coverage is also counted against each of these lists. An operator may be on several.
    lists: dict[str, list[str]]


@cache
def known_names() -> KnownNames:
    return KnownNames(**json.loads(Path(__file__).with_name("known_names.json").read_text("utf-8")))
