PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
RECALL_DATA ?= ../shared/data/recall
# Without byte code, each worker and each command that a test starts compiles all of the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench screenshot bench-recall demo test test-slow test-month test-real test-installs test-lowest test-newest lint format lock reference

demo: $(READY)
	@$(BIN)/clawbond demo $(ARGS)

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal

test-slow: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

test-month: $(READY)
	CLAWBOND_WHOLE_MONTH=1 $(BIN)/pytest -q -s -m slow tests/proof/test_month.py

test-real: $(READY)
	$(BIN)/pytest -q -m real

test-installs: $(READY)
	$(BIN)/pytest -q -m installs tests/installs

test-lowest:
	PYTHON=$(PYTHON) .ci/test-lowest $(ARGS)

# Needs micromamba.
test-newest:
	.ci/test-newest $(ARGS)

screenshot: $(READY)
	@$(BIN)/python -m benchmarks.screenshot

bench: $(READY)
	@$(BIN)/python -m benchmarks.cost $(ARGS)

bench-recall: $(READY)
	@$(BIN)/python -m benchmarks.recall $(RECALL_DATA) $(ARGS)

reference: $(READY)
	$(BIN)/python -m tests.cli.reference

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: $(READY)
	$(BIN)/ruff check --fix --quiet
	$(BIN)/ruff format

# Needs uv.
lock:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet -o requirements-dev.lock

$(READY): pyproject.toml requirements-dev.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements-dev.lock -e .
	@touch $@
