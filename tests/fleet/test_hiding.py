"""Arrow does without pandas in sweep's own processes, and other code there can still have it."""

import subprocess
import sys

import pytest

CODE = """
import sys
import pyarrow as pa
from sweep.fleet.worker.hiding import keep_pandas_from_arrow

keep_pandas_from_arrow()
table = pa.table({"n": pa.array([1, 2])})
print("pandas" in sys.modules, table.to_pandas().n.sum())
"""


@pytest.mark.slow
def test_arrow_imports_pandas_only_when_it_is_asked_to():
    done = subprocess.run([sys.executable, "-c", CODE], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "3"], done.stderr
