PYTHON ?= python3
BIN = .venv/bin
LOCK = uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml

.PHONY: run test lint bench openapi lock

run: .venv/.service  ## install, print a request to paste, and serve
	@echo "Paste this into another terminal, in this folder:"
	@echo "  curl http://127.0.0.1:$${JACKFIT_PORT:-8000}/v1/selections -H 'Content-Type: application/json' -d @examples/rivers.json"
	@$(BIN)/jackfit serve

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks

openapi: .venv/.service
	$(BIN)/python openapi/write.py

lock:  ## needs uv
	$(LOCK) --all-extras -o requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.service: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet -c requirements.lock -e .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet -c requirements.lock -e '.[postgres,dask,dev,$*]'
	@touch $@
