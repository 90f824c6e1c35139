"""The record: all that `sweep` knows about one operator. docs/adding-an-operator.md walks through it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

from sweep.model.graph import Input, is_function
from sweep.model.tensor import Shape as Shape
from sweep.model.words import Storage

if TYPE_CHECKING:
    from numpy.random import Generator

# A float64 NumPy array, or autograd's box around one.
Array = Any
Shapes = Mapping[str, Shape]
# A node's parameters as attributes, with the defaults filled in.
Params = SimpleNamespace
# A shape-like parameter, as a spec may give it.
Dims = int | Sequence[int] | None

# Keyword arguments of a forward that the oracle fills in; they are not the operator's parameters.
_CONTEXT = ("training", "perturbed", "seen", "use")


class Trait(Flag):
    """What a record declares of its operator. A spec can ask for all the operators that have some traits."""

    # Element by element: of one array; of two; of an array and the parameter `scalar`.
    UNARY = auto()
    BINARY = auto()
    SCALAR = auto()
    # Its inputs may differ in shape, and are broadcast.
    BROADCAST = auto()
    # Over the axes that `axis` names.
    REDUCTION = auto()
    # Alone, it is judged on its forward.
    NO_GRADIENT = auto()
    # Its results are whole numbers or truth values, whatever their dtype, and have to be exact.
    DISCRETE = auto()
    # MXNet can differentiate its backward.
    SECOND_ORDER = auto()
    # It is meant for integers too.
    INTEGERS = auto()
    # It promises the right result when that is written over one of its inputs.
    IN_PLACE = auto()
    # Its result may be 0-d, where that of most of MXNet's own operators has one element.
    ZERO_DIM = auto()
    # MXNet makes no symbol of it.
    IMPERATIVE = auto()
    # It works in float32, and rounds only its result to the case's dtype.
    MULTI_PRECISION = auto()
    # A seed has to repeat its result.
    SAMPLER = auto()
    # MXNet 2 changed it by design: see `Use.mxnet_2` and `Record.dtypes_in_mxnet_2`.
    CHANGED_IN_MXNET_2 = auto()
    # It ends a graph that is meant for training, although it takes no label.
    MAKES_LOSS = auto()
    # Gluon's cells can compute the same, step by step, so a spec may have `against: unrolled`.
    UNROLLS = auto()
    # These follow from other fields: it has `storage`; it is a function of `mx.np` or `mx.npx`.
    SPARSE = auto()
    NUMPY = auto()


NO_TRAITS = Trait(0)
# The inputs' storages and the parameters -> the storages that the result may have, the documented one first.
StorageRule = Callable[[Sequence[Storage], Params], Sequence[Storage]]


class Invalid(Exception):
    """The point is not a valid use of the operator, so its cases are `unsupported` and are not run."""


class NoReference(Exception):
    """The use is valid, but the record does not model it. The weaker oracles judge the point."""


class Implausible(Exception):
    """No honest random numbers would give this output: that of a Dropout that drops nothing, say."""


class WrongSample(Implausible):
    """`test(sample, **arguments)` gave the message. Scripts contain its text, so it may use NumPy alone."""

    def __init__(self, message: str, test: Callable[..., str], sample: Array, arguments: Mapping[str, Array]) -> None:
        super().__init__(message)
        self.test, self.sample, self.arguments = test, sample, arguments


class NotRandom(Implausible):
    """The output lies within `near` of `plain`, which is what the operator gives without its random part."""

    def __init__(self, message: str, plain: Array, near: float) -> None:
        super().__init__(message)
        self.plain, self.near = plain, near


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Invalid(reason)


@dataclass(frozen=True)
class Domain:
    """The values that suit one input. A spec's `range` replaces `low` and `high` and keeps the rest."""

    low: float = -1.0
    high: float = 1.0
    # Whole numbers, both ends included. Such an input takes no gradient.
    integers: bool = False
    # No two elements are equal or nearly so: for operators that pick a winner.
    distinct: bool = False
    # Kinks and poles; values stay 2% of the range away from them.
    avoid: tuple[float, ...] = ()
    # Turns the drawn array into one with structure (positive definite, say): (array, NumPy generator) -> array.
    structure: Callable[[Array, Generator], Array] | None = None
    # A dtype that the operator demands whatever the case's.
    dtype: str | None = None
    # Stays float32 in a float16 case, as BatchNorm's gamma does.
    at_least_float32: bool = False

    def for_input(self, item: Input) -> Domain:
        """Returns this domain with the `range` and the `integers` that a spec gives the input."""
        low, high = item.range or (self.low, self.high)
        return replace(self, low=low, high=high, integers=self.integers or item.integers)


@dataclass
class Use:
    """What a forward may ask about one call, beyond the values of its inputs."""

    # Of each input.
    dtypes: Sequence[str]
    storages: Sequence[Storage]
    result_dtype: str = "float32"
    # Whether the result is written over an input.
    in_place: bool = True
    mxnet_2: bool = False
    # What `seen` is for the first output.
    second_seen: Array = None
    changed: list[tuple[Array, Array]] = field(default_factory=list)

    def change(self, given: Array, new: Array) -> Array:
        """Declares that the forward leaves `new` in the input `given`, as an optimizer does in its states.

        If it is said twice, either will do.
        """
        self.changed.append((given, new))
        return new


@dataclass(frozen=True)
class Record:
    """An operator's inputs, their domains, its float64 forward and its quirks.

    `forward` takes the inputs as positional arguments under the operator's own names (`*data` for any number of
    them; `=None` for one that only some parameters bring), and the operator's parameters as keyword-only arguments
    with the operator's defaults. It returns an array, or a tuple with one array for each visible output. It may also
    ask for `training` (true in the train phase), for `perturbed` (true under simulated rounding) and, if `random` or
    `orders`, for `seen`: the build's own first output, or None before there is one, from which it works out the
    choices that the build made. `use` is a Use.

    A function of `mx.np` takes its inputs' defaults from the forward too, and may get a Python number for any of them.
    """

    name: str
    forward: Callable[..., Array]
    aliases: tuple[str, ...] = ()
    traits: Trait = NO_TRAITS
    # Which of the forward's inputs exist with these parameters. Default: all.
    inputs: Callable[[Params], Sequence[str]] | None = None
    # The shapes of inputs that a spec may leave out, from the shapes that are known.
    shapes: Callable[[Shapes, Params], Shapes] | None = None
    # By input name. A function gets the shapes of all the node's inputs.
    domains: Mapping[str, Domain | Callable[[Shapes, Params], Domain]] = field(default_factory=dict)
    # Inputs that take no request: indices, lengths, auxiliary states.
    no_gradient: tuple[str, ...] = ()
    # How many of its outputs are results, where some releases show working memory as further ones. Default: all.
    outputs: int | None = None
    # Whether its documentation allows these parameters on a GPU alone.
    gpu_only: Callable[[Params], bool] | None = None
    # Where cuDNN may work it out on transformed tiles: by how many roundoffs of a tensor's largest value that moves
    # every element of the result and of the gradients, however small its own terms are. Otherwise 0.
    tile_roundoffs: Callable[[Params], float] | None = None
    # Parameters that cannot change the result, such as `workspace`.
    ignores: tuple[str, ...] = ()
    # For inputs that the operator changes by design: (inputs by name, parameters, training) -> for each such
    # input, the values that it may hold after the forward and the backward.
    after: Callable[[Mapping[str, Array], Params, bool], Mapping[str, Sequence[Array]]] | None = None
    # Whether the result is random, given the parameters and `training`.
    random: Callable[[Params, bool], bool] | None = None
    # For a random operator that multiplies each element by a factor: (input, the build's output, parameters by name)
    # -> the factors, and why they are implausible or "". Scripts contain its text, so it may use NumPy alone.
    factor: Callable[..., tuple[Array, str]] | None = None
    # False where the gradient is, on purpose, not the forward's derivative.
    derivative: bool = True
    # (the inputs' dtypes, parameters) -> the dtype of each result, the last standing for any more. Default: what the
    # parameter `dtype` or `out_dtype` says, or else that of the first input that takes a gradient.
    dtypes: Callable[[Sequence[str], Params], Sequence[str]] | None = None
    dtypes_in_mxnet_2: Callable[[Sequence[str], Params], Sequence[str]] | None = None
    # The inputs that `mx.sym` takes only by keyword, because an older operator's signature hides them.
    by_keyword: tuple[str, ...] = ()
    # The parameters that make a random operator obey MXNet's seed on a GPU.
    seeded_on_gpu: Mapping[str, object] = field(default_factory=dict)
    # For an operator that has a kernel for sparse arrays.
    storage: StorageRule | None = None
    # For a function: the parameters that it takes by position, and whether it takes its inputs as one list.
    by_position: tuple[str, ...] = ()
    takes_list: bool = False
    # Its parameters that take an infinity as the word `inf`.
    words: tuple[str, ...] = ()
    # A float type that the operator rounds to whatever the case's dtype is, or a function that names one.
    precision: str | Callable[[Params], str | None] | None = None
    # For an operator that has an int8 kernel: the inputs that it rounds to 8 bits, as it does its result.
    int8_inputs: tuple[str, ...] | None = None
    # Whether fusion folds it into the weights of the operator before it.
    folds: bool = False
    # Whether it puts its input in order, so that rounding which swaps two near values moves whole rows.
    orders: bool = False
    # Whether simulated rounding may not reach its steps. Elements then have no bounds of their own.
    opaque: bool = False
    # Patterns of the messages with which some release refuses a use that this record accepts, where that is a stated
    # limit and no defect.
    limits: tuple[str, ...] = ()

    def has(self, traits: Trait) -> bool:
        implied = (Trait.SPARSE if self.storage else NO_TRAITS) | (Trait.NUMPY if self.is_function else NO_TRAITS)
        return traits in self.traits | implied

    @cached_property
    def is_function(self) -> bool:
        return is_function(self.name)

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.forward).parameters.values())

    @cached_property
    def all_inputs(self) -> tuple[str, ...]:
        return tuple(p.name for p in self._signature if p.kind is not p.KEYWORD_ONLY)

    @cached_property
    def optional_inputs(self) -> dict[str, object]:
        """With their defaults."""
        return {p.name: p.default for p in self._signature if p.name in self.all_inputs and p.default is not p.empty}

    @cached_property
    def _scalar_inputs(self) -> tuple[str, ...]:
        """Those for which `params` may give a number."""
        return self.all_inputs if self.name.startswith(("np.", "npx.random.")) and not self.variadic else ()

    @cached_property
    def variadic(self) -> bool:
        return any(p.kind is p.VAR_POSITIONAL for p in self._signature)

    @cached_property
    def counts_its_inputs(self) -> bool:
        """Whether a parameter of its own, such as `num_weights`, takes the place of `num_args`."""
        return self.is_function or not {"num_weights", "num_tensors", "num_arrays", "num_args"}.isdisjoint(
            self._keywords
        )

    @cached_property
    def context(self) -> tuple[str, ...]:
        return tuple(p.name for p in self._signature if p.name in _CONTEXT)

    @cached_property
    def _keywords(self) -> dict[str, object]:
        return {p.name: p.default for p in self._signature if p.kind is p.KEYWORD_ONLY and p.name not in _CONTEXT}

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name, default in self._keywords.items() if default is inspect.Parameter.empty)

    @cached_property
    def parameters(self) -> frozenset[str]:
        """Every parameter that the record accounts for."""
        counter = ("num_args",) if self.variadic and not self.counts_its_inputs else ()
        return frozenset((*self._keywords, *self.ignores, *counter, *self._scalar_inputs))

    def with_defaults(self, params: Mapping[str, object]) -> Params:
        """The forward's parameters, with defaults for those not given."""
        missing = [name for name in self.required if name not in params]
        require(not missing, f"{self.name} needs the parameter {', '.join(missing)}")
        scalars = {name: params[name] for name in self._scalar_inputs if name in params}
        return Params(**{name: params.get(name, default) for name, default in self._keywords.items()}, **scalars)

    def input_names(self, params: Params, count: int = 0) -> tuple[str, ...]:
        """The names of the inputs that exist. A variadic operator's one name is repeated `count` times."""
        stated = tuple(self.inputs(params)) if self.inputs else ()
        if self._scalar_inputs:
            arrays = [name for name in self.all_inputs if not hasattr(params, name)]
            return tuple(name for n, name in enumerate(arrays) if n < count or name not in self.optional_inputs)
        if self.variadic and not stated:
            return self.all_inputs[:-1] + self.all_inputs[-1:] * (count - len(self.all_inputs) + 1)
        return stated or self.all_inputs

    def inputs_for(self, params: Mapping[str, object], count: int) -> tuple[str, ...] | None:
        """The names of a node's `count` inputs. None if it does not have those that the record expects."""
        names = self.input_names(self.with_defaults(params), count)
        return names if len(names) == count else None

    def result_dtypes(self, given: Sequence[str], params: Params, mxnet_2: bool = False) -> Sequence[str]:
        if rule := (mxnet_2 and self.dtypes_in_mxnet_2) or self.dtypes:
            return rule(given, params)
        inputs = zip(self.input_names(params, len(given)), given, strict=True)
        first = next((dtype for name, dtype in inputs if name not in self.no_gradient), given[0] if given else None)
        return [vars(params).get("dtype") or vars(params).get("out_dtype") or first or "float32"]

    def call(self, arrays: Sequence[Array], params: Params, **context: object) -> tuple[Array, ...]:
        """Runs the forward on one array for each input."""
        keywords = vars(params) | {name: context.get(name) for name in self.context}
        if "use" in keywords and not keywords["use"]:
            keywords["use"] = Use(["float64"] * len(arrays), [Storage.DENSE] * len(arrays), "float64")
        if self.variadic:
            result = self.forward(*arrays, **keywords)
        else:
            result = self.forward(**dict(zip(self.input_names(params, len(arrays)), arrays, strict=True)), **keywords)
        return tuple(result) if isinstance(result, tuple | list) else (result,)


RECORDS: dict[str, Record] = {}
_Forward = TypeVar("_Forward", bound=Callable[..., Array])


def record(name: str, *aliases: str, **fields: Any) -> Callable[[_Forward], _Forward]:
    """Registers the decorated function as the forward of the operator `name`; `fields` are those of Record."""

    def register(forward: _Forward) -> _Forward:
        made = Record(name, forward, aliases, **fields)
        for spelling in (name, *aliases):
            if RECORDS.setdefault(spelling, made) is not made:
                raise ValueError(f"two records claim the name {spelling}")
        return forward

    return register
