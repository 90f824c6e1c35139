"""What a spec may cost. docs/specs.md states each figure; those of the file itself are in sweep/yamlfile.py."""

EXPRESSION_CHARACTERS = 4_000
EXPRESSION_DEPTH = 100
# List items and characters that one evaluation builds.
EXPRESSION_ELEMENTS = 200_000
NUMBER_BITS = 1_024

AXES = 64
# Combinations of the axes that one part of a `where` uses, each of which is evaluated.
CONDITION_POINTS = 2_000_000
# Combinations of the axes that the parts of a `where` tie together, one byte each.
TIED_POINTS = 100_000_000
# Combinations of the axes that decide which inputs a subject has.
WIRINGS = 100_000
# Combinations of T axis values that a covering array must hold.
COVERING_TUPLES = 1_000_000

DIMENSIONS = 32
CASE_BYTES = 4 * 2**30
# A point's cases are judged and stored together.
POINT_CASES = 1_000_000
CALLS = 10_000
ORDER = 2
