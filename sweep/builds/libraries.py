"""Finds the shared libraries that MXNet's wheels need and do not ship: the system's, Arm's and NVIDIA's."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from sweep.builds.cache import replacing

# The released CPU wheels need these libraries from the system.
NEEDED = {
    "x86_64": ("libgomp.so.1", "libquadmath.so.0"),
    "aarch64": ("libgomp.so.1", "liblapacke.so.3", "libopenblas.so.0"),
}
# Each of these parts of CUDA is a wheel on PyPI, named like nvidia-cublas-cu11.
_CUDA = ("cuda-runtime", "nccl", "cufft", "cublas", "cusolver", "curand", "cuda-nvrtc", "nvtx")
# The Arm wheels name Arm Performance Libraries, but use only plain LAPACKE, BLAS and libc from them.
_ARM_LINKS = {
    "libarmpl_lp64_mp.so": "liblapacke.so.3",
    "libamath.so": "libopenblas.so.0",
    "libastring.so": "libm.so.6",
}
# This gives each library's package on Debian and Ubuntu, and then on Fedora and RHEL.
_PACKAGES = {
    "libgomp": ("libgomp1", "libgomp"),
    "libquadmath": ("libquadmath0", "libquadmath"),
    "libgfortran": ("libgfortran5", "libgfortran"),
    "libopenblas": ("libopenblas0-pthread", "openblas-serial"),
    "liblapacke": ("liblapacke", "lapack"),
    "libstdc++": ("libstdc++6", "libstdc++"),
    **dict.fromkeys(
        ("libarmpl_lp64_mp", "libamath", "libastring"), ("liblapacke libopenblas0-pthread", "lapack openblas-serial")
    ),
}


def cuda_requirements(distribution: str) -> list[str]:
    """Lists NVIDIA's wheels for a CUDA build such as mxnet-cu112. There are none for CUDA 10 and older."""
    found = re.search(r"-cu(1[12])\d", distribution)
    if not found:
        return []
    return [*(f"nvidia-{part}-cu{found[1]}" for part in _CUDA), f"nvidia-cudnn-cu{found[1]}<9"]


def library_path(environment: Path) -> dict[str, str]:
    """Returns the setting of LD_LIBRARY_PATH that a build in this virtual environment needs, if it needs one."""
    ours = [str(folder) for folder in sorted(environment.glob("lib/python*/site-packages/nvidia/*/lib"))]
    links = [str(_link_arm_libraries(environment / "links"))] if platform.machine() == "aarch64" else []
    if not ours and not links:
        return {}
    # The user's path may hold the driver, or the real Arm libraries, which are better than our links.
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [*ours, os.environ.get("LD_LIBRARY_PATH"), *links]))}


def _link_arm_libraries(folder: Path) -> Path:
    """Links Arm's library names to the system's, on each use, since the system's may be installed later."""
    if missing := [name for name in _ARM_LINKS if not (folder / name).exists()]:
        system = system_libraries()
        for name in missing:
            if name not in system and (target := system.get(_ARM_LINKS[name])):
                with replacing(folder / name) as draft:
                    draft.symlink_to(target)
    return folder


def system_libraries() -> dict[str, str]:
    """Returns the path of each library that the dynamic loader knows, by name."""
    ldconfig = shutil.which("ldconfig", path=os.pathsep.join(["/sbin", "/usr/sbin", *os.get_exec_path()]))
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, text=True).stdout if ldconfig else ""
    # The loader takes the first of several with one name.
    return dict(reversed(re.findall(r"^\s+(\S+) \(.*\) => (.+)$", listing, re.MULTILINE)))


def remedy(library: str) -> str:
    """Says what to do about a shared library that the loader cannot find."""
    stem = library.partition(".so")[0]
    if stem in ("libcuda", "libnvidia-ml"):
        return (
            "It is a CUDA build, and this machine has no NVIDIA driver. Install the driver "
            "(in a container, pass the GPUs in), or choose a CPU build such as mxnet==1.9.1."
        )
    if stem.startswith(("libcu", "libnccl", "libnv")):
        return "Install the CUDA toolkit, cuDNN and NCCL that it was built for, and put them on LD_LIBRARY_PATH."
    # The package named for libgfortran has only version 5 of it.
    if stem in _PACKAGES and (stem != "libgfortran" or library.endswith(".5")):
        debian, fedora = _PACKAGES[stem]
        return f"Install it: `apt-get install {debian}` or `dnf install {fedora}`."
    return "Install the system package that has it, or put its folder on LD_LIBRARY_PATH."
