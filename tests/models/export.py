"""Writes the models of these tests into the working folder. It runs in a build."""

import mxnet as mx


def save(name, symbol, **shapes):
    arguments, _, states = symbol.infer_shape(**shapes)
    names = symbol.list_arguments(), symbol.list_auxiliary_states()
    weights = {n: mx.nd.random.normal(0, 0.2, s) for n, s in zip(names[0], arguments) if n not in shapes}  # noqa: B905
    states = {n: mx.nd.ones(s) for n, s in zip(names[1], states)}  # noqa: B905
    mx.model.save_checkpoint(name, 0, symbol, {n: x for n, x in weights.items() if "label" not in n}, states)


def layer(x, name):
    return mx.sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=8, name=name)


mx.random.seed(0)
data = mx.sym.var("data")

# The shortcut leaves before the ReLU, which MKLDNN's fusion then loses.
stem = mx.sym.Activation(mx.sym.BatchNorm(layer(data, "stem")), "relu")
inner = layer(stem, "inner")
joined = layer(mx.sym.Activation(inner, "relu", name="lost"), "outer") + inner
save("residual", mx.sym.FullyConnected(mx.sym.tanh(joined), num_hidden=5, name="head"), data=(2, 3, 6, 6))

# Token ids and labels that are reshaped, and a state whose batch size only the whole graph tells.
words = mx.sym.Embedding(mx.sym.transpose(data), input_dim=50, output_dim=6, name="embed")
states = mx.sym.RNN(words, state=mx.sym.zeros((1, 0, 4)), state_size=4, num_layers=1, mode="gru", name="gru")
scores = mx.sym.FullyConnected(states.reshape((-1, 4)), num_hidden=50, name="scores")
label = mx.sym.var("softmax_label").reshape((-1,))
save("words", mx.sym.SoftmaxOutput(scores, label, name="softmax"), data=(3, 7), softmax_label=(3, 7))

# Thousands of scores, of which rounding swaps some.
boxes = (
    mx.sym.sigmoid(mx.sym.Convolution(stem, kernel=(1, 1), num_filter=48)).transpose((0, 2, 3, 1)).reshape((0, -1, 6))
)
save("detector", mx.sym.contrib.box_nms(boxes, overlap_thresh=0.9), data=(1, 3, 24, 24))

# Equal scores, which a sort may put in any order, and rows that are chosen by that order.
scores, rows = mx.sym.round(stem.reshape((-1,)) * 2), layer(stem, "rows").reshape((-1,))
orders = mx.sym.argsort(scores, is_ascend=False), mx.sym.topk(scores, k=50)
save("ranked", mx.sym.Group([mx.sym.take(rows, order) for order in orders]), data=(1, 3, 8, 8))

# A constant whose shape only the file tells, and enough layers for the quantization pass to grow its lists.
deep = mx.sym.broadcast_sub(data, mx.sym.var("mean", shape=(1, 3, 1, 1)))
for number in range(8):
    deep = mx.sym.Concat(*(mx.sym.Activation(layer(deep, f"{side}{number}"), "relu") for side in "ab"))
save("deep", deep, data=(1, 3, 4, 4))

# Enough nodes, with shortcuts, states and a node of two results, to be judged piece by piece in training.
tower = layer(data, "foot")
for number in range(8):
    floor = mx.sym.BatchNorm(layer(tower, f"floor{number}"), fix_gamma=False)
    tower = tower + mx.sym.Activation(floor, "relu")
left, right = mx.sym.split(tower, num_outputs=2)
save("tower", mx.sym.FullyConnected(mx.sym.tanh(left) * right, num_hidden=5), data=(2, 3, 6, 6))

# A narrow ResNet magnifies the rounding of its forward, so its whole reference has wide bounds in training.
zoo = mx.gluon.model_zoo.vision
zoo.ResNetV1(zoo.BottleneckV1, [2, 2, 2, 2], [8, 16, 32, 64, 128], prefix="")(data).save("resnet-symbol.json")

# A length that is both an index and a term of a comparison, as in an attention mask.
length = mx.sym.var("length")
mask = mx.sym.broadcast_lesser(mx.sym.arange(4).reshape((-1, 1)), length.reshape((1, -1)))
save("masked", mx.sym.SequenceMask(data * mask, length, use_sequence_length=True), data=(4, 3), length=(3,))
