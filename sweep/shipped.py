"""Finds the files that travel with the package: specs, example clusters, named queries and known defects."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# `--known` takes this word for the shipped file of known defects.
SHIPPED = "shipped"


def shipped(relative: str) -> Path:
    """Finds a shipped file or folder by its path in a checkout, such as `specs` or `results/queries`."""
    packaged = _PACKAGE / "_shipped"
    return (packaged if packaged.is_dir() else _PACKAGE.parent) / relative
