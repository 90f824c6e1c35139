# Each target first installs what it lacks, so all of them work in a fresh clone.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo quick test lint setup test-setup lock clean

demo: setup
	$(BIN)/sweep run convolution

# This is the check to run while you work. It installs no MXNet and starts no Ray.
quick: lint
	$(BIN)/pytest -q -n 2 --dist loadgroup -m "not (build or ray or slow)"

# Tests start Ray as users' clusters do, and stock Ray calls outside addresses: they get no route out.
# Choose some with, for example, `make test TESTS="tests/spec -x"`.
# Three processes for two cores, since the tests of faults mostly wait.
TESTS ?= -n 3 --dist loadgroup --durations 15
test: test-setup
	$(BIN)/python scripts/offline.py $(BIN)/pytest $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

setup: $(READY)
	@sh scripts/system-packages.sh run

test-setup: setup
	@sh scripts/system-packages.sh test
	$(BIN)/python -m tests.prepare

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "sweep needs Python 3.11 or newer. Name one: make PYTHON=python3.11" >&2; exit 2; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$$(grep '^uv==' requirements.lock)"
	$(BIN)/python scripts/uv_install.py --requirement requirements.lock
	$(BIN)/python scripts/uv_install.py --no-deps --no-build-isolation --editable .
	@touch $@

lock: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file requirements.lock pyproject.toml

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache .import_linter_cache .hypothesis dist
