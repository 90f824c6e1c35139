import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def exported(default_build, tmp_path_factory):
    """A folder with the models of export.py."""
    folder = tmp_path_factory.mktemp("models")
    command = [default_build.python, Path(__file__).with_name("export.py")]
    subprocess.run(command, cwd=folder, env=os.environ | default_build.env, check=True)
    return folder
