"""Limits what a spec may cost. docs/specs.md states each figure. The limits of a file are in sweep/yamlfile.py."""

EXPRESSION_CHARACTERS = 4_000
EXPRESSION_DEPTH = 100
# One evaluation may build so many list items and characters.
EXPRESSION_ELEMENTS = 200_000
NUMBER_BITS = 1_024

AXES = 64
# One part of a `where` may use axes with so many combinations, each of which is evaluated.
CONDITION_POINTS = 2_000_000
# All the parts of a `where` may tie together so many combinations, each of which takes one byte.
TIED_POINTS = 100_000_000
# The axes that decide which inputs a subject has may have so many combinations.
WIRINGS = 100_000
# A covering array may have so many combinations of axis values to cover.
COVERING_TUPLES = 1_000_000

DIMENSIONS = 32
CASE_BYTES = 4 * 2**30
# A point's cases are limited because they are judged and stored together.
POINT_CASES = 1_000_000
CALLS = 10_000
ORDER = 2
