PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: compiled keywords demo test test-external test-cluster lint bench

$(VENV)/.installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[dev]'
	touch $@

demo: compiled
	rm -rf demo-out
	$(BIN)/resthound demo --out demo-out

# Where Python may not write bytecode, every command that a test starts would compile the whole source again.
compiled: $(VENV)/.installed
	$(BIN)/python -m compileall -q -j 0 src

test: compiled
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile

test-external: compiled
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest --quiet -m external --numprocesses 3 --dist loadfile --durations 15

# The kubeconfig must stand on the command line, so that no cluster is used just because the shell points at it.
test-cluster: compiled
	$(if $(filter command line,$(origin KUBECONFIG)),,$(error name the cluster: make test-cluster KUBECONFIG=FILE))
	TEST_KUBECONFIG="$(abspath $(KUBECONFIG))" $(BIN)/pytest --quiet -m cluster --durations 10 tests/cluster \
		--numprocesses 4 --dist loadgroup

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

keywords: $(VENV)/.installed
	$(BIN)/python -m tests.support.keywords

# For example: make bench ARGS='specs --spec stripe.yaml'
bench: $(VENV)/.installed
	$(BIN)/python -m benchmarks $(ARGS)
