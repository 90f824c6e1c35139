"""Takes the cases of a point to their verdicts. `point.py` has the four steps: run, compare, recheck and confirm."""
