"""A short summary of a tensor, by which the results of two runs are compared without storing them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# Errors of random sign add up to about the square root of their number. This many times that is beyond chance.
_DEVIATIONS = 4


class Fingerprint(NamedTuple):
    tensor: str
    # The calls of a case are counted from 0.
    call: int
    shape: Sequence[int]
    dtype: str
    # These are sums of the finite elements under fixed signs (`oracles/sketch.py`). A random tensor has None.
    sums: Sequence[float] | None
    # A checksum of where the tensor has NaN and each infinity. It is 0 if all elements are finite.
    not_finite: int
    # How far rounding may have moved each element.
    allowed: float

    def change_since(self, old: "Fingerprint") -> str | None:
        """Says how the tensor differs from what it was on the same inputs, or None if rounding explains that."""
        if list(self.shape) != list(old.shape):
            return f"the shape of {self.tensor} went from {tuple(old.shape)} to {tuple(self.shape)}"
        if self.dtype != old.dtype:
            return f"the dtype of {self.tensor} went from {old.dtype} to {self.dtype}"
        if old.sums is None:
            return None
        if self.sums is None:
            return f"the values of {self.tensor} have become random"
        if self.not_finite != old.not_finite:
            return f"other elements of {self.tensor} are NaN or infinite"
        # Each sum has this many elements, whose rounding errors add up.
        terms = math.ceil(math.prod(self.shape) / max(len(self.sums), 1))
        allowed = (self.allowed + old.allowed) * min(terms, _DEVIATIONS * math.sqrt(terms))
        moved = max((abs(now - was) for now, was in zip(self.sums, old.sums, strict=True) if now != was), default=0.0)
        if moved <= allowed:
            return None
        return f"the values of {self.tensor} moved by {moved:.3g}, where rounding explains {allowed:.3g}"


def changed_tensors(
    old: Iterable[Fingerprint], new: Iterable[Fingerprint], complete: bool
) -> Iterator[tuple[str, str]]:
    """Yields each tensor that differs, with a sentence. If `complete`, an output that one side lacks differs too."""
    before, after = ({(item.tensor, item.call): item for item in side} for side in (old, new))
    for key in before | after:
        tensor, _ = key
        if key in before and key in after:
            if sentence := after[key].change_since(before[key]):
                yield tensor, sentence
        elif complete and tensor.startswith("output"):
            yield tensor, f"only {'the baseline' if key in before else 'this build'} gives {tensor}"
