"""Finds all the gradients that are valid when the inputs hold ties, such as two equal largest elements.

A tie's gradient may go to any one of its alternatives, or be shared among them. So the valid gradients are the weighted
means of those that the single choices give. They are found by running the reference once for each choice, which is
done only after a build's gradient has differed from the *usual* one, which the reference gives when left to itself.

An array of *choices* has the number of the alternative to take at each tie: `[0, 2]` takes the first and the third.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from sweep.model.tensor import Values
from sweep.oracles.bounds import largest

# Finding the valid gradients may take this many runs of the reference, with this many elements in all those runs.
_MOST_RUNS, _MOST_ELEMENTS = 1024, 1 << 24
# This many random choices are tried, to see whether the ties matter and whether they act independently.
_TRIALS = 4
# Differences below this share of a gradient are float64's own rounding.
_ROUNDING = 1e-12

# Runs the reference with these choices, and returns its gradients by input, or None if an output has changed.
GradientsFor = Callable[[Values], Mapping[str, Values] | None]


@dataclass(frozen=True)
class Ties:
    """How the gradients of one call depend on the choices at its ties."""

    # For each input whose gradient depends on a choice, this is the gradient if every tie takes its first alternative.
    first: Mapping[str, Values]
    # These masks mark the elements of each such gradient that depend on a choice.
    moved: Mapping[str, Values]
    # `changes[tie]["data"][k]` is what that tie's alternative k + 1 adds to the marked elements of `first["data"]`.
    changes: list[Mapping[str, Values]]

    def reach(self, name: str) -> float:
        """Returns the most that one choice changes an element of this input's gradient."""
        return max(largest(change[name]) for change in self.changes)

    def valid_gradients(self, names: list[str]) -> dict[str, Values]:
        """Describes all the valid gradients of these inputs, as keyword arguments for `script_checks.at_ties`.

        The inputs' gradients are flattened and joined into one vector. A valid vector differs from the usual one only
        at the indices `places`. There it is `first` plus a weighted sum of the columns of `directions`, one for each
        further alternative of each tie, and lies between `low` and `high`. An input that is not named may have taken
        any share of a tie's gradient.
        """
        per_tie = [np.concatenate([change[name] for name in names], axis=1) for change in self.changes]
        first = np.concatenate([self.first[name][self.moved[name]] for name in names])
        return {
            "places": np.flatnonzero(np.concatenate([self.moved[name].ravel() for name in names])),
            "first": first,
            "directions": np.concatenate(per_tie).T,
            "low": first + sum(change.min(axis=0, initial=0) for change in per_tie),
            "high": first + sum(change.max(axis=0, initial=0) for change in per_tie),
        }


NO_TIES = Ties({}, {}, [])


def random_choices(counts: Values, trial: int) -> Values:
    """Picks an alternative at each tie, where `counts` has each tie's number of alternatives.

    Each round of `counts.max()` trials starts from new random choices, and then steps through all the alternatives.
    """
    round_number, offset = divmod(trial, int(counts.max()))
    return np.asarray((np.random.default_rng(round_number).integers(counts) + offset) % counts)


def find_ties(counts: Values, usual: Mapping[str, Values], size: int, gradients_for: GradientsFor) -> Ties | None:
    """Works out how each choice changes the `usual` gradients, by trying the alternatives one at a time.

    `counts` has each tie's number of alternatives, and `size` is about how many elements one run handles. It returns
    None if the ties matter but are too many to follow, or if what one of them does depends on another.
    """
    # The trials take the last alternative at every tie, and then random ones. `first` takes the first at every tie.
    trial_choices = [counts - 1, *(random_choices(counts, trial) for trial in range(_TRIALS))]
    first, *tried = map(gradients_for, [0 * counts, *trial_choices])
    if first is None or None in tried:
        return None
    trial_gradients = [gradients for gradients in tried if gradients is not None]

    def differ(name: str, one: Values, other: Values) -> Values:
        """Marks the elements in which two gradients differ by more than float64's own rounding."""
        # A gradient that is not finite has no share to give.
        scale = max(largest(x[np.isfinite(x)]) for x in (usual[name], one, other))
        with np.errstate(invalid="ignore"):
            return np.asarray(np.isfinite(one - other) & (np.abs(one - other) > _ROUNDING * scale))

    runs = int((counts - 1).sum())
    if runs > _MOST_RUNS or runs * size > _MOST_ELEMENTS:
        matter = any(differ(name, x[name], usual[name]).any() for x in (first, *trial_gradients) for name in usual)
        return None if matter else NO_TIES
    # For each tie, this has the gradients when that tie alone takes each of its further alternatives.
    per_tie = []
    for tie, count in enumerate(counts):
        found = [gradients_for(np.where(np.arange(len(counts)) == tie, choice, 0)) for choice in range(1, count)]
        if None in found:
            return None
        per_tie.append([gradients for gradients in found if gradients is not None])
    all_gradients = [usual, *trial_gradients, *(gradients for of_tie in per_tie for gradients in of_tie)]
    moved = {name: np.any([differ(name, x[name], first[name]) for x in all_gradients], axis=0) for name in usual}
    moved = {name: np.asarray(mask) for name, mask in moved.items() if mask.any()}
    changes: list[Mapping[str, Values]] = [
        {name: np.array([x[name][mask] - first[name][mask] for x in of_tie]) for name, mask in moved.items()}
        for of_tie in per_tie
    ]
    # The ties are independent only if their single changes add up to what each trial gave.
    for choices, gradients in zip(trial_choices, trial_gradients, strict=True):
        for name, mask in moved.items():
            summed = sum(change[name][choice - 1] for change, choice in zip(changes, choices, strict=True) if choice)
            if differ(name, first[name][mask] + summed, gradients[name][mask]).any():
                return None
    return Ties({name: first[name] for name in moved}, moved, changes)
