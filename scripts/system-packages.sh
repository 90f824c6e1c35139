#!/bin/sh
# Installs what this system lacks for MXNet (`run`) or for the tests (`test`), or says how to.
set -eu
PATH=$PATH:/sbin:/usr/sbin
missing=

library() { ldconfig -p | grep -qF "$1" || missing="$missing $2"; }
program() { command -v "$1" >/dev/null || missing="$missing $2"; }

if [ "$1" = run ]; then
    library libgomp.so.1 libgomp1
    if [ "$(uname -m)" = aarch64 ]; then
        library liblapacke.so.3 liblapacke
        library libopenblas.so.0 libopenblas0-pthread
    else
        library libquadmath.so.0 libquadmath0
    fi
else
    program ip iproute2
    program g++ g++
    program strace strace
    program chromium chromium
fi

if [ -n "$missing" ]; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq
        # shellcheck disable=SC2086
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
    elif [ "$1" = run ]; then
        echo "MXNet needs system libraries. On Debian or Ubuntu: sudo apt-get install$missing" >&2
        exit 2
    else
        echo "Some tests will be skipped. For them, on Debian: sudo apt-get install$missing" >&2
    fi
fi

# A program, its package, and what goes untested without it.
from_conda_forge() {
    if command -v "$1" >/dev/null; then
        return
    elif command -v micromamba >/dev/null &&
        micromamba create --quiet --yes --prefix "$PWD/.venv/$2" --channel conda-forge "$2"; then
        ln -sf "../$2/bin/$1" ".venv/bin/$1"
    else
        echo "$3 will not be tested. For that, install $2 (conda-forge has it)." >&2
    fi
}

if [ "$1" = test ]; then
    from_conda_forge actionlint actionlint "The example workflow"
    from_conda_forge minio minio-server "Object storage"
fi
