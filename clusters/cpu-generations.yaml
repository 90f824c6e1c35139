# One x86-64 machine as three generations of processor. MKLDNN picks its kernels by instruction set, and from
# MXNet 1.7 on it can be held to an older one. The columns kernel_forward and kernel_backward show what really ran.
#
#   sweep run convolution --cluster cpu-generations
address: local
pools:
  - name: host                 # all that this processor has, such as AVX-512
    backends: [mkldnn]
    resource: host
  - name: avx2
    backends: [mkldnn]
    resource: avx2
    env: {DNNL_MAX_CPU_ISA: AVX2}
  - name: sse41
    backends: [mkldnn]
    resource: sse41
    env: {DNNL_MAX_CPU_ISA: SSE41}
