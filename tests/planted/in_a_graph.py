"""Writes the source of a fault at one node of a graph, for `tests.judging.breaking`."""

# This changes every graph that has the node, just before it is bound, so that the node reads something else.
_BEFORE_A_NODE = """
import json
def bind(symbol, *arguments, real=mx.sym.Symbol.bind, **keywords):
    graph = json.loads(symbol.tojson())
    nodes = graph["nodes"]
    at = next((number for number, node in enumerate(nodes) if node["name"] == {node!r}), None)
    if at is not None and {when}:
        x = nodes[at]["inputs"][0]
        def add(op, *inputs, **attrs):
            nodes.append(dict(op=op, name="planted%d" % len(nodes), attrs=attrs, inputs=list(inputs)))
            return [len(nodes) - 1, 0, 0]
        nodes[at]["inputs"][0] = {reads}
        graph.pop("node_row_ptr")
        symbol = mx.sym.load_json(json.dumps(graph))
    return real(symbol, *arguments, **keywords)
mx.sym.Symbol.bind = bind
"""
_SMALL = 'add("_mul_scalar", x, scalar="{by}")'
_READS = {
    "forward": f'add("elemwise_add", x, add("BlockGrad", {_SMALL}))',
    "backward": f'add("elemwise_add", x, add("elemwise_sub", {_SMALL}, add("BlockGrad", {_SMALL})))',
}


def off_at(node, direction, when="True", by=0.001):
    """Makes a node's first input off `by` a share: its value alone if `forward`, its gradient alone if `backward`.

    The fault is only in the graphs for which `when` holds. That is Python, which sees the parsed JSON as `graph`.
    """
    return _BEFORE_A_NODE.format(node=node, reads=_READS[direction].format(by=by), when=when)
