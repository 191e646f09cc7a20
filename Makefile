ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: run demo test test-sqlite test-postgres drill bench lint pins protos

# Serve the hub on loopback. Options go in ARGS, as in: make run ARGS="--port 8080"
run: .venv/runtime
	$(BIN)/python manage.py dev $(ARGS)

# Serve the example product beside a hub of made-up people. Other ports: make demo ARGS="--port 3001 --hub-port 8001"
demo: .venv/example
	$(BIN)/python docs/examples/demo.py $(ARGS)

test: test-sqlite test-postgres

test-sqlite: .venv/development
	$(BIN)/pytest -n auto --dist worksteal -m "not postgres and not drill" $(ARGS)

test-postgres: .venv/development
	$(BIN)/python -m tests.support.postgres $(BIN)/pytest -n auto --dist worksteal -m "not (browser or packaging or drill or any_database)" $(ARGS)

# Needs PostgreSQL, PgBouncer, nginx, Redis and grpcurl installed. DRILL_SECONDS sets how long each phase runs.
drill: .venv/development
	$(BIN)/pytest -m drill -s -v tests/drill $(ARGS)

# Needs PostgreSQL, wrk, h2load and Node 20. One alone: make bench BENCHMARKS=race
BENCHMARKS ?= race wide groups leases billing rpc streams imports webhooks audit_log scim privacy neighbours
bench: .venv/development
	for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || exit; done

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

# Rewrites the `_pb2` files from the `.proto` files.
protos: .venv/development
	$(BIN)/python -m grpc_tools.protoc -I. --python_out=. --pyi_out=. $(wildcard accesspolicy/protos/*.proto)

# Rewrites the pinned versions from pyproject.toml. Needs uv.
EXPORT := uv export --quiet --no-hashes --no-emit-project --no-header --no-annotate
pins:
	$(EXPORT) --no-dev > requirements.txt
	$(EXPORT) --all-extras > requirements-dev.txt
	rm uv.lock

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Workbench needs Python 3.11 or newer. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/runtime: requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@

.venv/example: docs/examples/product/requirements.txt .venv/runtime
	$(BIN)/python -m pip install --quiet --requirement $< --constraint requirements-dev.txt
	@touch $@

.venv/development: requirements-dev.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --requirement $<
	@touch $@
