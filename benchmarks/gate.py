"""Times the one-command gate against a plain audit: python -m benchmarks.gate [RELEASE]

The release is held against itself, as an unchanged fork would be, so the gate has to pass.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.timing import measure, report
from scripts.offline import is_offline, leave_the_network
from sweep.builds.install import DEFAULT_BUILD, ensure, info

MOST_COST = 1.3


def main(release):
    info(ensure(release, print))
    if not is_offline():
        leave_the_network()
    with tempfile.TemporaryDirectory() as scratch:
        audit = sys.executable, "-m", "sweep", "run", "all", "--build", release, "--out"
        plain = measure(*audit, Path(scratch, "plain"), statuses=(1, 3))
        gated = measure(*audit, Path(scratch, "gated"), "--baseline-build", release)
    for name, cost in ("the audit", plain), ("the audit with --baseline-build", gated):
        report(name, f"{cost.seconds:.0f} s, and {cost.cpu_seconds:.0f} s of CPU time")
    ratio = gated.cpu_seconds / plain.cpu_seconds
    report("the gate's CPU time, as a multiple of the audit's", f"{ratio:.2f}", MOST_COST, ratio <= MOST_COST)


if __name__ == "__main__":
    main(*sys.argv[1:] or [DEFAULT_BUILD])
