"""Groups failing cases into defects, each with the condition under which it shows.

`groups` condenses the rows of the results, and `table` loads one operator's share of them. `separate` and `causes` find
the conditions under which each tensor is wrong, `merge` decides which of those are one defect, and `find` makes the
`Defect` objects. The grouping is a heuristic, so it never decides what the gate accepts.
"""
