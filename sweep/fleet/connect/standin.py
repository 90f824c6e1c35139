"""Runs as the script that the embedded Ray starts for each worker, and hands the job to a spare (see `spares.py`).

It imports next to nothing, since its point is to be quicker than a worker's own start.
"""

import marshal
import os
import socket
import sys

# This variable has the path of the socket on which the spares wait.
SOCKET_VARIABLE = "SWEEP_SPARES"


def run_worker() -> None:
    """Runs Ray's own worker in this process, with the arguments in `sys.argv`."""
    import runpy

    runpy.run_module("ray._private.workers.default_worker", run_name="__main__")


def _hand_over() -> bool:
    """Sends a spare our arguments and variables, and waits until it has ended. Returns False if no spare is left."""
    with socket.socket(socket.AF_UNIX) as spare:
        try:
            spare.connect(os.environ[SOCKET_VARIABLE])
            spare.sendall(marshal.dumps((sys.argv, dict(os.environ))))
            taken = spare.recv(1)
        except OSError:
            return False
        # Ray may take the end of the process that it started for the end of the worker.
        spare.recv(1)
    return bool(taken)


if __name__ == "__main__" and not _hand_over():
    run_worker()
