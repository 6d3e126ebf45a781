PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
READY := .venv/.dev-installed

.PHONY: demo install encoder check test fuzz lint bench previews wheel-check lock

demo: $(INSTALLED)
	@$(BIN)/gpuwaste demo

install: $(INSTALLED)

# Fetches the sentence encoder for the tests that measure chat with it. They skip without it.
encoder: $(INSTALLED)
	GPUWASTE_ENCODER=.venv/encoder $(BIN)/gpuwaste encoder fetch

# Lint and the quick tests, in about a minute. `make test` runs every test.
check: lint
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow"

test: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4

# `make test` runs one round of seed 0. A failure prints the command that repeats it.
ROUNDS ?= 20
SEED ?= $(shell date +%s)
fuzz: $(READY)
	RUST_BACKTRACE=0 FUZZ_ROUNDS=$(ROUNDS) FUZZ_SEED=$(SEED) \
		$(BIN)/pytest -q -n auto --maxprocesses 4 --timeout 0 --show-capture=no tests/fuzz -k fuzzed

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) encoder
	GPUWASTE_ENCODER=.venv/encoder $(BIN)/python -m benchmarks $(ONLY)

# Needs Node.js 20 and Chromium.
previews: $(INSTALLED)
	cd scripts/previews && npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	$(BIN)/python scripts/previews/payloads.py | node scripts/previews/render.mjs

# Installs the built wheel alone, and runs it away from the source, to catch a missing data file.
wheel-check: $(READY)
	set -e; folder=$$(mktemp -d); trap 'rm -rf "$$folder"' EXIT; \
	$(BIN)/python -m build --wheel --outdir "$$folder" .; \
	$(BIN)/python -m venv "$$folder/venv"; \
	"$$folder/venv/bin/pip" install -q -c constraints.txt "$$folder"/*.whl; \
	cd "$$folder"; venv/bin/gpuwaste demo > demo.txt; grep "team-x wasted" demo.txt; \
	venv/bin/python -c "import gpuwaste_bot.server.main, gpuwaste_bot.cli.agent, gpuwaste.telemetry.sources.aws"

lock: $(READY)
	$(BIN)/pip install -q uv
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("gpuwaste needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

$(READY): $(INSTALLED)
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@
