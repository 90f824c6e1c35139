"""Runs `uv pip install` for this environment, with pip's index settings, as builds do. It needs only uv and pip."""

import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

sys.path.insert(0, str(Path(__file__).parent.parent))

from sweep.builds.indexes import uv_settings

env, flags = uv_settings()
# Where Python may not write bytecode itself, Ray would take half a minute to start without it.
command = [find_uv_bin(), "pip", "install", "--quiet", "--compile-bytecode", "--python", sys.executable]
sys.exit(subprocess.run([*command, *flags, *sys.argv[1:]], env=env).returncode)
