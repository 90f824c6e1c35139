# This machine as one pool.
#
#   sweep run convolution --cluster local.yaml       Ray starts and stops with the run
#   sweep cluster up local.yaml                      or stays up between runs, until `sweep cluster down local.yaml`
address: local
pools:
  - name: local
    backends: [mkldnn, native]
