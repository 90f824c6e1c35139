"""Sets the environment variables that choose a backend. MXNet reads them once, so a probe serves one backend."""

from collections.abc import Mapping

_MKLDNN = ("MXNET_MKLDNN_ENABLED", "MXNET_USE_MKLDNN_RNN", "MXNET_ONEDNN_ENABLED", "MXNET_USE_ONEDNN_RNN")
_VERBOSE = ("MKLDNN_VERBOSE", "DNNL_VERBOSE", "ONEDNN_VERBOSE")
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def selectors(backend: str) -> dict[str, str]:
    """Returns the variables that turn MKLDNN on or off for this backend. Nothing may override them."""
    return dict.fromkeys(_MKLDNN, "1" if backend == "mkldnn" else "0")


def switches(backend: str, threads: int = 1) -> dict[str, str]:
    """Returns all the variables for a process that runs MXNet. A pool's `env` may replace any but the selectors."""
    chosen = {
        **selectors(backend),
        # Kernels are logged on `native` too, so that its rows show one that ran although MKLDNN is off.
        **dict.fromkeys(_VERBOSE, "1"),
        **dict.fromkeys(_THREADS, str(threads)),
        "MXNET_SUBGRAPH_VERBOSE": "0",
        "MXNET_STORAGE_FALLBACK_LOG_VERBOSE": "0",
        # Tuning times the operators during the import, to guess when threads pay. Without it they are always used.
        "MXNET_USE_OPERATOR_TUNING": "0",
        # MXNet 2 would hand a case the memory of the one before, with the right answer still in it.
        "MXNET_CPU_MEM_POOL_TYPE": "Unpooled",
    }
    if backend == "gpu":
        # Autotuning would pick another algorithm from run to run. NVIDIA's TF32 rounds float32 to 11 bits.
        chosen |= {
            "MXNET_CUDNN_AUTOTUNE_DEFAULT": "0",
            "NVIDIA_TF32_OVERRIDE": "0",
            "MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION": "0",
        }
    return chosen


def narrowed_float32(backend: str, env: Mapping[str, str]) -> bool:
    """Tells whether a pool's `env` lets the GPU round float32 operands to 11 bits."""
    # NVIDIA's libraries document only 0. MXNet reads its switch as a boolean.
    off_words = {"NVIDIA_TF32_OVERRIDE": ("0",), "MXNET_CUDA_TENSOR_OP_MATH_ALLOW_CONVERSION": ("0", "false", "")}
    return backend == "gpu" and any(env.get(name, "0").strip().lower() not in off for name, off in off_words.items())
