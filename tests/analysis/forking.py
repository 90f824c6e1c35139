"""Runs in a build: imports MXNet once, then runs each script that standard input names in a child of its own."""

import os
import runpy
import sys
import traceback

__import__("mxnet")

for line in sys.stdin:
    path = line.strip()
    child = os.fork()
    if child:
        print(os.waitpid(child, 0)[1], flush=True)
        continue
    for descriptor in (1, 2):
        os.dup2(os.open(path + ".out", os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv, status = [path], 0
    try:
        runpy.run_path(path, run_name="__main__")
    except SystemExit as ended:
        status = ended.code
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)
