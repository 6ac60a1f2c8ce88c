# Each target makes its own environment in .venv. `make PYTHON=python3.13 test` picks the Python.
PYTHON ?= $(shell python3 -c "import sys; assert sys.version_info >= (3, 11)" 2>/dev/null && echo python3 || echo python3.11)
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.installed

.PHONY: test test-ui test-slow test-postgres test-hosts test-hermes test-openclaw test-quality test-install lint demo

test: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 -m "not (slow or quality or install or hosts or postgres or ui)"

.PHONY: test-versions test-newest test-lowest
test-versions: test-newest test-lowest

# The newest Python for which onnxruntime has wheels, and the oldest that Palace supports.
NEWEST := python3.14
OLDEST := python3.11
test-newest test-lowest: export PATH := $(CURDIR)/.hosts/$(NEWEST)/bin:$(CURDIR)/.hosts/$(OLDEST)/bin:$(PATH)

test-newest: $(NEWEST)
	$(MAKE) PYTHON=$(NEWEST) VENV=.venv-newest test

# Each bound is resolved alone, so that one which another package pushes up fails the install.
test-lowest: $(READY) $(OLDEST)
	env $(OLDEST) -m venv --clear .venv-lowest
	$(BIN)/uv pip compile --quiet --python .venv-lowest --resolution lowest-direct --no-deps \
		--extra all --extra lancedb --output-file .venv-lowest/bounds.txt pyproject.toml
	$(BIN)/uv pip install --quiet --python .venv-lowest -r .venv-lowest/bounds.txt --editable ".[test]"
	touch .venv-lowest/.installed
	$(MAKE) VENV=.venv-lowest test

python3.%:
	@$@ -V 2>/dev/null || command -v micromamba >/dev/null || \
		{ echo "These tests need $@. Put that, or micromamba, on PATH." >&2; exit 1; }
	@$@ -V >/dev/null 2>&1 || micromamba create --quiet --yes --prefix "$(CURDIR)/.hosts/$@" \
		--override-channels --channel conda-forge "python=3.$*"

# It needs Chromium or Chrome on PATH, or named in CHROMIUM.
test-ui: $(READY)
	$(BIN)/python -m pytest -m ui tests/ui

test-slow: $(READY)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 -m "slow and not postgres"

test-postgres: $(READY) postgres-server
	$(BIN)/python -m pytest -n auto --maxprocesses 4 -m "postgres and not quality"

.PHONY: soak
# The long form of tests/faults. To repeat a run: make soak SEED=123
SCALE ?= 10
soak: $(READY) postgres-server
	@seed=$(or $(SEED),$$($(BIN)/python -c "import secrets; print(secrets.randbelow(10**9))")); \
		echo "To repeat: make soak SEED=$$seed SCALE=$(SCALE)"; \
		FAULT_SEED=$$seed FAULT_SCALE=$(SCALE) $(BIN)/python -m pytest -s tests/faults

.PHONY: postgres-server
postgres-server: $(READY)
	@$(BIN)/python tests/postgres_server.py || command -v micromamba >/dev/null || \
		{ echo "These tests need PostgreSQL's server. Put initdb, or micromamba, on PATH." >&2; exit 1; }
	@$(BIN)/python tests/postgres_server.py || micromamba create --quiet --yes \
		--prefix "$(CURDIR)/.hosts/postgres" --override-channels --channel conda-forge "postgresql>=15,<19"

.PHONY: test-quality-short
test-quality: SETS := quality
test-quality-short: SETS := quality and not long
test-quality test-quality-short: $(READY) postgres-server
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal -m "$(SETS)" -rP

test-install: $(READY)
	$(BIN)/python -m pytest -m install

test-hosts: test-hermes test-openclaw test-qmd test-conformance

test-hermes: $(READY) .hosts/hermes/.installed
	$(BIN)/python -m pytest -m hosts tests/hosts/hermes

# Palace is not installed here, as it is not in a user's Hermes. This Hermes needs Python < 3.14.
.hosts/hermes/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/$(notdir $(BIN))/python -m pip install --quiet --disable-pip-version-check hermes-agent==0.19.0
	touch $@

test-openclaw: $(READY) .hosts/openclaw/.installed
	$(BIN)/python -m pytest -m hosts tests/hosts/openclaw

.PHONY: test-qmd test-conformance
test-qmd: $(READY) .hosts/qmd/.installed
	$(BIN)/python -m pytest -m hosts tests/indexes/test_qmd.py

test-conformance: $(READY) .hosts/conformance/.installed
	$(BIN)/python -m pytest -m hosts tests/hosts/conformance

.PHONY: test-coding-agents
test-coding-agents: export PATH := $(CURDIR)/.hosts/openclaw/node/bin:$(PATH)
test-coding-agents: $(READY) .hosts/coding-agents/.installed
	$(BIN)/python -m pytest -m hosts tests/hosts/coding_agents

.hosts/coding-agents/.installed: FROM_NPM := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
	@google/gemini-cli@0.72.0 @github/copilot@1.0.102 opencode-ai@1.19.5 @opencode/cli@2.2.5
.hosts/openclaw/.installed: FROM_NPM := openclaw@2026.9.6
# What is optional serves QMD's models, which are not used.
.hosts/qmd/.installed: FROM_NPM := --omit=optional @tobilu/qmd@2.8.3
.hosts/conformance/.installed: FROM_NPM := @modelcontextprotocol/conformance@0.1.16

# All of them run on a Node that suits OpenClaw, which asks the most.
NPM_HOSTS := .hosts/openclaw/.installed .hosts/qmd/.installed .hosts/conformance/.installed \
	.hosts/coding-agents/.installed
NODE_HOME := $(CURDIR)/.hosts/openclaw/node
NODE_SUITS := node -e "const [a, b] = process.versions.node.split('.').map(Number); \
	process.exit(a == 24 && b >= 16 || a == 26 && b >= 1 || a > 26 ? 0 : 1)" 2>/dev/null

$(NPM_HOSTS): export PATH := $(NODE_HOME)/bin:$(PATH)
$(NPM_HOSTS):
	mkdir -p $(@D)
	@$(NODE_SUITS) || command -v micromamba >/dev/null || \
		{ echo "These tests need Node 24.16+ or 26.1+. Put that, or micromamba, on PATH." >&2; exit 1; }
	@$(NODE_SUITS) || micromamba create --quiet --yes --prefix "$(NODE_HOME)" \
		--override-channels --channel conda-forge "nodejs>=24.16,<25"
	env npm install --prefix $(@D) --ignore-scripts --no-package-lock --no-audit --no-fund \
		--no-update-notifier $(FROM_NPM)
	touch $@

.PHONY: bench bench-scale
# For one part or one system: make bench ARGS="--part warm --system palace". See docs/benchmarks.md.
bench: $(READY)
	$(BIN)/python -m benchmarks.peers $(ARGS)

bench-scale: $(READY)
	$(BIN)/python -m benchmarks.scale $(ARGS)

.PHONY: docs
docs: $(READY)
	$(BIN)/python -m scripts.reference

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# It needs only the base install, so it does not wait for the tests' environment to be made.
demo: $(or $(wildcard $(READY)),$(VENV)-demo/.installed)
	$(<D)/$(notdir $(BIN))/python examples/demo.py

$(VENV)-demo/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/$(notdir $(BIN))/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
