# Two pools of CPU nodes and one of GPU nodes. ray/launcher.yaml and ray/kuberay.yaml start machines that match.
#
# The address is Ray's job server, forwarded to this machine as those files show. From inside the cluster's network,
# the head's own address (HOST:6379) does as well.
address: http://127.0.0.1:8265
pools:
  - name: avx2
    backends: [mkldnn, native]
    resource: avx2             # nodes started with --resources='{"avx2": 1}'
  - name: avx512
    backends: [mkldnn, native]
    resource: avx512
    threads: 4                 # threaded kernels divide their work differently
  - name: a100
    backends: [gpu]
    labels: {ray.io/accelerator-type: A100}     # Ray sets this label from the card that it finds
    builds: [mxnet-cu112==1.9.1]                # with --build, give --pool-build a100=BUILD too
