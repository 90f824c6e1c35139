"""Fetches all that the tests need from a package index, since they run with no network: python -m tests.prepare"""

import sys
import tempfile
from pathlib import Path

from scripts.offline import is_offline
from sweep.builds.environment import make_environment
from sweep.builds.install import ensure, info, resolve
from sweep.errors import SweepError
from tests.support import BUILDS, DEFAULT_BUILD, LOCK, OLDER_RAY, OLDER_RAY_FOLDER, has_wheel, uv


def prepare():
    for source in map(resolve, filter(has_wheel, BUILDS)):
        info(ensure(source, print))
    if not (OLDER_RAY_FOLDER / "ray").exists():
        options = "--no-deps", "--compile-bytecode", "--python", sys.executable, "--target", OLDER_RAY_FOLDER
        uv("pip", "install", *options, OLDER_RAY)
    if not is_offline():
        # Some tests install these anew out of uv's cache, which may have been emptied since.
        with tempfile.TemporaryDirectory() as scratch:
            make_environment(resolve(DEFAULT_BUILD), Path(scratch, "build"))
            uv("pip", "install", "--python", sys.executable, "--target", Path(scratch, "ours"), "-r", LOCK)


if __name__ == "__main__":
    try:
        prepare()
    except SweepError as error:
        sys.exit(f"error: {error}")
