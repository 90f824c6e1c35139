from hypothesis import settings

from sweep.errors import SweepError
from sweep.spec.catalog import Catalog

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def without_builds(asks_builds=False):
    """The catalog of a machine that can install nothing."""

    def refuse(*_):
        raise SweepError("there is no build")

    return Catalog(refuse, refuse, refuse, refuse, asks_builds)


def points(spec):
    return [spec.point(index) for index in spec.indices()]


def ids(spec):
    return {case.id for point in points(spec) for case in point.cases}
