# apache/mxnet #12411: a whole network, applied twice in one recording, with and without static memory.
# The `pooling` file narrows the same fix down to one operator.
name: hybrid-static-memory
tags: [graphs]
block: gluon.model_zoo.vision.resnet18_v1
params: {classes: 10}
inputs: {data: [2, 3, 32, 32]}
applications: 2
grad_req: [write]
phases: [train, predict]
