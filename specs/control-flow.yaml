name: foreach
tags: [graphs]
axes: {length: [1, 4]}
block: control_flow.py:block
params: {kind: foreach}
inputs: {sequence: ["${length}", 2, 3], state: [2, 3]}
grad_req: {params: [null], default: [null, write, add]}
phases: [train, inference]
---
name: while-loop
tags: [graphs]
axes: {steps: [1, 3]}
block: control_flow.py:block
params: {kind: while_loop}
inputs: {x: [2, 3], count: {values: ["${steps}"], integers: true}}
grad_req: {params: [null], default: [null, write, add]}
phases: [train, inference]
---
name: cond
tags: [graphs]
axes: {flag: [0, 1]}
block: control_flow.py:block
params: {kind: cond}
inputs: {x: [2, 3], flag: {values: ["${flag}"], integers: true}}
grad_req: {params: [null], default: [null, write, add]}
phases: [train, inference]
