# How cells are unrolled, alone and within other cells. The mode `executor` unrolls symbols.
name: gluon-unroll
tags: [gluon]
block: gluon.${cell['block']}
axes:
  cell:
    - {block: rnn.LSTMCell, params: {hidden_size: 4}}
    - {block: rnn.SequentialRNNCell, params: &stack {add: [
        &lstm {block: gluon.rnn.LSTMCell, params: {hidden_size: 4}},
        &gru {block: gluon.rnn.GRUCell, params: {hidden_size: 4}},
        {block: gluon.rnn.RNNCell, params: {hidden_size: 4}}]}}
    - {block: rnn.HybridSequentialRNNCell, params: *stack}
    - {block: rnn.BidirectionalCell, params: {l_cell: *lstm, r_cell: *gru}}
    - {block: rnn.ResidualCell, params: {base_cell: *gru}}
  use:
    - {unroll: {}}
    - {unroll: {layout: TNC, merge_outputs: true}}
    - {unroll: {}, lengths: [3, 1]}
    - {unroll: {layout: TNC, merge_outputs: true}, lengths: [2, 1, 2]}
    - {unroll: {merge_outputs: false}, lengths: [2, 3]}
params: "${{**cell['params'], 'unroll': use['unroll']}}"
inputs: "${{'data': [2, 3, 4], **({'valid_length': {'values': use['lengths'], 'integers': true}} if 'lengths' in use else {})}}"
grad_req: [write]
modes: [imperative, executor]
---
name: gluon-unroll-into-steps
tags: [gluon]
block: gluon.${cell['block']}
axes:
  cell:
    - {block: rnn.LSTMCell, params: {hidden_size: 4}}
    - {block: rnn.SequentialRNNCell, params: &stack {add: [
        &lstm {block: gluon.rnn.LSTMCell, params: {hidden_size: 4}},
        &gru {block: gluon.rnn.GRUCell, params: {hidden_size: 4}}]}}
    - {block: rnn.HybridSequentialRNNCell, params: *stack}
    - {block: rnn.BidirectionalCell, params: {l_cell: *lstm, r_cell: *gru}}
    - {block: rnn.ResidualCell, params: {base_cell: *gru}}
  lengths: [null, [1, 3]]
params: "${{**cell['params'], 'unroll': {'layout': 'TNC', 'merge_outputs': false}}}"
inputs: "${{'data': [3, 2, 4], **({'valid_length': {'values': lengths, 'integers': true}} if lengths else {})}}"
grad_req: [write]
modes: [imperative, hybrid]
---
name: gluon-unroll-one-step
tags: [gluon]
block: gluon.rnn.BidirectionalCell
params:
  l_cell: {block: gluon.rnn.GRUCell, params: {hidden_size: 3}}
  r_cell: {block: gluon.rnn.RNNCell, params: {hidden_size: 2}}
inputs: {data: [2, 1, 4], valid_length: {values: [1, 1], integers: true}}
grad_req: [write]
modes: [imperative]
---
name: gluon-cells-within-cells-with-states
tags: [gluon]
block: gluon.rnn.${cell['block']}
axes:
  cell:
    - {block: SequentialRNNCell, params: &stack {add: [
        &lstm {block: gluon.rnn.LSTMCell, params: {hidden_size: 4}},
        &gru {block: gluon.rnn.GRUCell, params: {hidden_size: 4}}]}}
    - {block: HybridSequentialRNNCell, params: *stack}
    - {block: BidirectionalCell, params: {l_cell: *lstm, r_cell: *gru}}
    - {block: ResidualCell, params: {base_cell: {block: gluon.rnn.HybridSequentialRNNCell, params: *stack}}}
    - {block: ZoneoutCell, params: {base_cell: {block: gluon.rnn.HybridSequentialRNNCell, params: *stack}}}
  unrolled: [false, true]
where: unrolled or cell['block'] != 'BidirectionalCell'
params: ${cell['params']}
inputs: {data: "${[2, 3, 4] if unrolled else [2, 4]}", first: [2, 4], second: [2, 4], third: [2, 4]}
grad_req: [write]
modes: [imperative]
---
# Without states, a modifier asks its base cell for the first ones.
name: gluon-modifiers-without-states
tags: [gluon]
block: gluon.rnn.${cell}
axes:
  cell: [ResidualCell, ZoneoutCell]
  options: [{}, {unroll: {}}]
params: "${{'base_cell': {'block': 'gluon.rnn.LSTMCell', 'params': {'hidden_size': 4}}, **options}}"
inputs: {data: "${[2, 3, 4] if options else [2, 4]}"}
grad_req: [write]
modes: [imperative]
---
# The random cells have enough elements to tell one rate from another.
name: gluon-dropout-cell
tags: [gluon]
block: gluon.rnn.DropoutCell
axes:
  use:
    - {params: {rate: 0}, shape: [4, 5]}
    - {params: {rate: 0.2}, shape: [30, 30]}
    - {params: {rate: 0.4, axes: [0]}, shape: [6, 40]}
    - {params: {rate: 0.2, unroll: {}}, shape: [10, 9, 10]}
    - {params: {rate: 0, unroll: {layout: TNC, merge_outputs: false}}, shape: [2, 3, 4]}
params: ${use['params']}
inputs: {data: "${use['shape']}"}
grad_req: [write]
modes: [imperative]
phases: [train, inference]
---
name: gluon-zoneout-cell
tags: [gluon]
block: gluon.rnn.ZoneoutCell
axes:
  use:
    - {params: {zoneout_outputs: 0.2}, unrolled: false}
    - {params: {zoneout_states: 0.2}, unrolled: false}
    - {params: {zoneout_outputs: 0.8, zoneout_states: 0.1}, unrolled: false}
    - {params: {zoneout_outputs: 0.3}, unrolled: true}
  base: [{block: gluon.rnn.GRUCell, params: {hidden_size: 16}}]
params: "${{'base_cell': base, **use['params']}}"
inputs: {data: "${[32, 3, 2] if use['unrolled'] else [32, 2]}", state: [32, 16]}
grad_req: [write]
modes: [imperative]
phases: [train, inference]
---
# Within a cell that passes its input on, the mask of the input can be read from the output.
name: gluon-variational-dropout-cell
tags: [gluon]
block: gluon.${module}.VariationalDropoutCell
axes:
  module: [contrib.rnn, rnn]
  use:
    - {base_cell: &gru {block: gluon.rnn.GRUCell, params: {hidden_size: 16}}}
    - {base_cell: *gru, drop_outputs: 0.2}
    - {base_cell: {block: gluon.rnn.DropoutCell, params: {rate: 0}}, drop_inputs: 0.2}
    - {base_cell: *gru, drop_states: 0.2}
  unrolled: [false, true]
params: ${use}
inputs: {data: "${[16, 2, 16] if unrolled else [16, 16]}"}
grad_req: [write]
modes: [imperative]
