"""Defines layers: operators that can follow any value in a generated graph, with parameters that suit its shape.

Each is a function in `LAYERS` that draws and returns the parameters, and sets `site.inputs` if the value is not its
only written input. It may draw something that does not fit. `require`, or else the operator's record, then raises
Invalid, and the generator draws again. Every layer is defined for all real numbers.
"""

import math
from collections.abc import Callable, Sequence
from random import Random

from sweep.explore.builder import GraphBuilder
from sweep.model.graph import Edge, Input
from sweep.model.tensor import Shape
from sweep.operators.record import require

Parameters = dict[str, object]
# These numbers of channels are whole blocks of MKLDNN's 8 and 16 channels, and sizes just beside them.
CHANNELS = (1, 2, 3, 4, 8, 8, 9, 16, 16, 16, 17, 24, 32, 32, 64)
# These are numbers of inputs. The larger ones are more arrays than MXNet sums, or joins, in one kernel.
_MANY = (2, 2, 3, 3, 4, 5, 6, 9)


class Site:
    """The value that a layer is to read, with the ways to draw something that suits it."""

    def __init__(self, builder: GraphBuilder, random: Random, value: Edge) -> None:
        self._builder, self.random, self.value = builder, random, value
        self.shape = builder.shape(value)
        self.rank = len(self.shape)
        self.inputs = [value]

    def pick(self, *options: object) -> object:
        return self.random.choice(options)

    def some(self, **options: Sequence[object]) -> Parameters:
        """Gives each parameter one of its listed values or, as often, leaves it at its default."""
        return {name: self.random.choice(values) for name, values in options.items() if self.random.random() < 0.5}

    def axis(self) -> int:
        """Draws one of the value's axes, counted from either end."""
        axis = self.random.randrange(self.rank)
        return axis - self.rank if self.random.random() < 0.3 else axis

    def each(self, count: int, *options: int) -> tuple[int, ...]:
        """Draws one of the options for each of `count` axes, mostly the same for all."""
        same = self.random.random() < 0.7
        return (self.random.choice(options),) * count if same else tuple(self.random.choices(options, k=count))

    def other(self, shape: Shape | None = None) -> Edge:
        """Draws a second operand: a new input, or a value that the graph has already, which may be this one."""
        builder, shape = self._builder, shape or self.shape
        made = {node.name for node in builder.nodes} | {node.inputs[0][0] for node in builder.nodes}
        alike = [edge for edge in (self.value, *builder.edges()) if builder.shape(edge) == shape]
        alike = [edge for edge in alike if edge == self.value or edge[0] in made]
        return self.random.choice(alike) if alike and self.random.random() < 0.55 else builder.input(Input("", shape))

    def among(self, others: Sequence[Edge]) -> None:
        """Makes the layer read the value and these others, in any order."""
        self.inputs = self.random.sample([self.value, *others], len(others) + 1)

    def new(self, item: Input) -> Edge:
        return self._builder.input(item)

    def spatial(self, *ranks: int) -> int:
        """Requires the value to have one of these ranks, and returns the number of its spatial axes."""
        require(self.rank in ranks, "it needs another number of axes")
        return self.rank - 2


Layer = Callable[[Site], Parameters]
LAYERS: dict[str, Layer] = {}


def _layer(ops: str) -> Callable[[Layer], Layer]:
    """Registers a function as the layer of each of these operators, whose names are separated by spaces."""

    def register(draw: Layer) -> Layer:
        LAYERS.update(dict.fromkeys(ops.split(), draw))
        return draw

    return register


def _divisor(site: Site, size: int) -> int:
    """Draws a number that divides `size`."""
    return site.random.choice([n for n in (1, 2, 3, 4, 8, size) if size % n == 0])


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return tuple(size if n == axis % len(shape) else own for n, own in enumerate(shape))


@_layer("relu sigmoid tanh sin cos square negative abs softsign erf identity BlockGrad Flatten")
@_layer("np.tanh np.sin np.negative np.square np.copy np.ravel np.squeeze npx.relu npx.sigmoid npx.batch_flatten")
def _plain(site: Site) -> Parameters:
    return {}


@_layer("_mul_scalar _plus_scalar _rminus_scalar _div_scalar")
def _scalar(site: Site) -> Parameters:
    return {"scalar": site.pick(1.0, -1.0, 0.5, 2.0)}


@_layer("Activation")
def _activation(site: Site) -> Parameters:
    return {"act_type": site.pick("relu", "relu", "sigmoid", "tanh", "softrelu", "softsign")}


@_layer("LeakyReLU")
def _leaky(site: Site) -> Parameters:
    kind = site.pick("leaky", "elu", "gelu", "prelu", "selu")
    require(kind != "prelu" or site.rank > 1, "prelu has a slope for each channel")
    return {"act_type": kind} | (site.some(slope=(0.125, 1.0, 2.0)) if kind in ("leaky", "elu") else {})


@_layer("clip")
def _clip(site: Site) -> Parameters:
    return {"a_min": site.pick(0.0, -0.5), "a_max": site.pick(0.75, 6.0)}


@_layer("elemwise_add elemwise_sub elemwise_mul reshape_like broadcast_like")
def _binary(site: Site) -> Parameters:
    site.among([site.other()])
    return {}


@_layer("broadcast_add broadcast_mul broadcast_sub np.add np.multiply np.subtract")
def _broadcast(site: Site) -> Parameters:
    shape = tuple(size if site.random.random() < 0.6 else 1 for size in site.shape)
    dropped = site.random.randrange(site.rank)
    site.among([site.other(shape[dropped:] if site.random.random() < 0.2 else shape)])
    return {}


@_layer("add_n")
def _sum_of_many(site: Site) -> Parameters:
    site.among([site.other() for _ in range(site.random.choice(_MANY) - 1)])
    return {}


@_layer("stack np.stack")
def _stack(site: Site) -> Parameters:
    require(site.rank < 5, "too many axes")
    return _sum_of_many(site) | {"axis": site.axis()}


def _joined(site: Site) -> int:
    """Draws the other inputs of a concatenation, and returns its axis."""
    axis = 1 if site.rank > 1 and site.random.random() < 0.5 else site.axis()
    sizes = site.random.choices((site.shape[axis], site.shape[axis], 1, 3, 8), k=site.random.choice(_MANY) - 1)
    site.among([site.other(_resized(site.shape, axis, size)) for size in sizes])
    return axis


LAYERS["Concat"] = lambda site: {"dim": _joined(site)}
LAYERS["np.concatenate"] = lambda site: {"axis": _joined(site)}


@_layer("where")
def _where(site: Site) -> Parameters:
    site.among([site.other()])
    site.inputs.insert(0, site.new(Input("", site.shape, (0, 1), integers=True)))
    return {}


@_layer("Convolution Deconvolution")
def _convolution(site: Site) -> Parameters:
    count, channels = site.spatial(3, 4, 5), site.shape[1]
    groups = _divisor(site, channels) if site.random.random() < 0.25 else 1
    filters = site.random.choice(CHANNELS if groups == 1 else (groups, 2 * groups, channels))
    kernel = site.each(count, 1, 1, 2, 3, 3)
    params: Parameters = {"kernel": kernel, "num_filter": filters, "no_bias": site.pick(True, False)}
    if groups > 1:
        params["num_group"] = groups
    params |= site.some(pad=[tuple(size // 2 for size in kernel)] * 2 + [site.each(count, 0, 1, 2)])
    for name in ("stride", "dilate"):
        if site.random.random() < 0.25:
            params[name] = site.each(count, 1, 2, 2, 3)
    return params


@_layer("Pooling")
def _pooling(site: Site) -> Parameters:
    count, params = site.spatial(3, 4, 5), {"pool_type": site.pick("max", "max", "avg", "avg", "sum")}
    if site.random.random() < 0.2:
        return params | {"global_pool": True, "kernel": (1,) * count}
    kernel = site.each(count, 1, 2, 2, 3)
    if params["pool_type"] == "avg":
        params |= site.some(count_include_pad=[False])
    # A window that lies wholly in the padding has no documented result.
    stride = tuple(map(min, kernel, site.each(count, 1, 2, 3)))
    sized = site.some(stride=[stride], pad=[tuple(size // 2 for size in kernel)])
    return params | {"kernel": kernel} | sized | ({} if "pad" in sized else site.some(pooling_convention=["full"]))


@_layer("FullyConnected")
def _dense(site: Site) -> Parameters:
    require(site.rank > 1, "it needs a batch axis")
    return {"num_hidden": site.random.choice(CHANNELS)} | site.some(no_bias=[True], flatten=[False])


@_layer("BatchNorm")
def _batch_norm(site: Site) -> Parameters:
    axis = site.axis() if site.random.random() < 0.2 else 1
    require(site.rank > 1 and math.prod(site.shape) >= 4 * site.shape[axis], "too few values for a variance")
    params: Parameters = {"fix_gamma": site.pick(False, False, True)} | ({} if axis == 1 else {"axis": axis})
    return params | ({"use_global_stats": True} if site.random.random() < 0.25 else {})


@_layer("LayerNorm")
def _layer_norm(site: Site) -> Parameters:
    require(site.shape[axis := site.axis()] > 2, "too few values for a variance")
    return {"axis": axis}


@_layer("InstanceNorm")
def _instance_norm(site: Site) -> Parameters:
    require(math.prod(site.shape[2:]) > 2, "too few values for a variance")
    return {}


@_layer("LRN")
def _lrn(site: Site) -> Parameters:
    site.spatial(4)
    return {"nsize": site.pick(1, 3, 5)} | site.some(alpha=[0.5], knorm=[1.0])


@_layer("softmax log_softmax softmin npx.softmax")
def _softmax(site: Site) -> Parameters:
    return site.some(axis=[site.axis()], temperature=[0.5, 1.0, 2.0])


@_layer("sum mean max min np.sum np.mean np.max")
def _reduction(site: Site) -> Parameters:
    axes = tuple(sorted({site.axis() % site.rank for _ in range(site.random.randint(1, 2))}))
    return {"axis": site.pick(axes, site.axis()), "keepdims": len(axes) == site.rank or site.pick(True, False)}


def _reshaped(site: Site) -> Shape:
    """Draws a new shape for the value, in which some axes are split or two are merged."""
    shape = list(site.shape)
    if site.rank > 1 and site.random.random() < 0.4:
        axis = site.random.randrange(site.rank - 1)
        shape[axis : axis + 2] = [site.random.choice((-1, shape[axis] * shape[axis + 1]))]
        return tuple(shape)
    for _ in range(min(site.random.randint(0, 2), 6 - site.rank)):
        axis = site.random.choice((min(1, len(shape) - 1), site.random.randrange(len(shape))))
        part = _divisor(site, shape[axis])
        shape[axis : axis + 1] = [part, shape[axis] // part]
    return tuple(shape)


LAYERS["Reshape"] = lambda site: {"shape": _reshaped(site)}
LAYERS["np.reshape"] = lambda site: {"newshape": _reshaped(site)}


@_layer("transpose np.transpose")
def _transpose(site: Site) -> Parameters:
    return {"axes": tuple(site.random.sample(range(site.rank), site.rank))} if site.random.random() < 0.85 else {}


@_layer("SwapAxis")
def _swap(site: Site) -> Parameters:
    return {"dim1": site.random.randrange(site.rank), "dim2": site.random.randrange(site.rank)}


@_layer("expand_dims np.expand_dims")
def _expand(site: Site) -> Parameters:
    require(site.rank < 5, "too many axes")
    return {"axis": site.axis()}


@_layer("reverse cumsum np.flip np.cumsum")
def _along(site: Site) -> Parameters:
    return {"axis": site.random.randrange(site.rank)}


def _span(site: Site, size: int) -> tuple[int, int]:
    """Draws the beginning and the end of a slice that is not empty, on an axis of this size."""
    begin = site.random.choice((0, size // 2, site.random.randrange(size)))
    return begin, site.random.choice((size, site.random.randint(begin + 1, size)))


@_layer("slice")
def _slice(site: Site) -> Parameters:
    spans = [_span(site, size) if site.random.random() < 0.5 else (None, None) for size in site.shape]
    begin, end = zip(*spans[: site.random.randint(1, site.rank)], strict=True)
    return {"begin": begin, "end": end} | ({"step": site.each(len(end), 1, 2)} if site.random.random() < 0.2 else {})


@_layer("slice_axis")
def _slice_axis(site: Site) -> Parameters:
    begin, end = _span(site, site.shape[axis := site.axis()])
    return {"axis": axis, "begin": begin, "end": end}


@_layer("SliceChannel")
def _split(site: Site) -> Parameters:
    parts = _divisor(site, size := site.shape[axis := site.axis()])
    require(parts <= 9, "too many outputs")
    squeezed = site.some(squeeze_axis=[True]) if parts == size and site.rank > 1 else {}
    return {"axis": axis, "num_outputs": parts} | squeezed


@_layer("take")
def _take(site: Site) -> Parameters:
    size = site.shape[axis := site.axis()]
    site.inputs.append(site.new(Input("", (site.random.choice((1, 3, 5)),), (0, size - 1), integers=True)))
    return {"axis": axis} | site.some(mode=["wrap"])


LAYERS["tile"] = lambda site: {"reps": _resized((1,) * site.rank, site.axis(), 2)}
LAYERS["repeat"] = lambda site: {"repeats": site.pick(1, 2, 3), "axis": site.axis()}


@_layer("Pad")
def _pad(site: Site) -> Parameters:
    count = site.spatial(4, 5)
    return {"mode": site.pick("constant", "edge", "reflect"), "pad_width": (0,) * 4 + site.each(2 * count, 0, 1, 1)}


@_layer("UpSampling")
def _upsampling(site: Site) -> Parameters:
    site.spatial(4)
    return {"scale": site.pick(1, 2, 3), "sample_type": "nearest"}


@_layer("depth_to_space space_to_depth")
def _blocks(site: Site) -> Parameters:
    site.spatial(4)
    return {"block_size": 2}


@_layer("_contrib_AdaptiveAvgPooling2D")
def _adaptive(site: Site) -> Parameters:
    site.spatial(4)
    return {"output_size": site.each(2, 1, 2, 3)}


@_layer("_contrib_BilinearResize2D")
def _resize(site: Site) -> Parameters:
    return dict(zip(("height", "width"), site.each(site.spatial(4), 1, 2, 5), strict=True))


@_layer("dot batch_dot")
def _product(site: Site) -> Parameters:
    site.spatial(2, 3)
    *batch, rows, columns = site.shape
    left, right = (site.random.random() < 0.4 for _ in range(2))
    sizes = (rows if left else columns, site.random.choice((rows, columns, 1, 8)))
    site.inputs.append(site.other((*batch, *(sizes[::-1] if right else sizes))))
    return {"transpose_a": left, "transpose_b": right}


@_layer("RNN")
def _recurrent(site: Site) -> Parameters:
    site.spatial(3)
    require(site.shape[0] <= 8, "too many steps")
    params = {"mode": site.pick("lstm", "gru", "rnn_tanh", "rnn_relu"), "state_size": site.pick(1, 3, 8)}
    return params | {"num_layers": site.pick(1, 1, 2, 3)} | site.some(bidirectional=[True], state_outputs=[True])
