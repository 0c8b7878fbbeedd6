# Every target installs what it needs. Stamp files keep that from being repeated.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.NOTPARALLEL:

VENV := backend/.venv
BIN := $(VENV)/bin
UI := backend/src/pgvac/ui/index.html
DISTRIBUTION := sid
SOURCE :=
IMAGE := pgvac-postgres
SCHEMA := frontend/src/api/schema.d.ts
UI_SOURCES := $(shell find frontend docs -name node_modules -prune -o -print)

# Runs the rest of the line with these groups of system packages in place.
with = exports=$$(scripts/system-packages $(1)); eval "$$exports";
generate_schema = $(BIN)/pgvac openapi | npx openapi-typescript --default-non-nullable=false

.PHONY: demo setup test test-full lint format schema lock test-backend test-frontend test-e2e test-compose test-packages test-image packages screenshots bench bench-heap bench-light bench-overhead bench-autovacuum bench-default bench-adaptive bench-bursts bench-throttled bench-throttle-latency bench-apply bench-apply-overhead bench-latency bench-timeline bench-cost bench-estimates bench-logs bench-bloat bench-space bench-rewrites bench-simulator bench-fixes bench-plan bench-jobs bench-lag bench-scale bench-fleet bench-scrolling soak

demo: setup
	@$(call with,build) bindir=$$(patches/bindir patched); \
		repack=$$(scripts/repack-dir) || echo "The demo goes on without pg_repack." >&2; \
		PGVAC_REPACK_DIR=$$repack exec $(BIN)/pgvac demo --bindir "$$bindir"

setup: $(VENV)/installed $(UI)

$(VENV)/installed: backend/requirements-dev.txt backend/pyproject.toml
	@echo "Installing the backend..."
	@$(call with,python) python3 -m venv --clear $(VENV)
	@$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r backend/requirements-dev.txt
	@$(BIN)/pip install --quiet --disable-pip-version-check --no-deps --no-build-isolation --editable backend
	@touch $@

node_modules/.package-lock.json: package-lock.json
	@echo "Installing the frontend..."
	@$(call with,node) npm ci --loglevel=error

$(UI): node_modules/.package-lock.json $(UI_SOURCES)
	@echo "Building the UI..."
	@$(call with,node) cd frontend && npx vite build --logLevel warn

# The console's suites wait on real servers a good deal, so the given command runs beside them and fills the idle time.
beside_console_suites = $(call with,build test pooler proxy python node browser $(2)) $(1) & \
	$(MAKE) --keep-going lint test-frontend test-backend test-e2e || failed=1; wait $$! && exit $${failed:-0}

test: export PYTEST_ADDOPTS := -m "not long"
test: export PLAYWRIGHT := --grep-invert @long
test:
	@$(call beside_console_suites,patches/check)

test-full: export PGVAC_TEST_VERSIONS := 14 19
test-full: export PGVAC_QUICK_TEST_VERSIONS := 15 16 17
test-full:
	@$(call beside_console_suites,patches/check --full,abi metrics)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd backend && .venv/bin/mypy src bench hatch_build.py
	cd backend && .venv/bin/lint-imports --no-logo
	@$(call with,node) set -x; npx biome ci --error-on-warnings; npx tsc -p frontend
	@$(call with,node) $(generate_schema) | diff $(SCHEMA) - || { echo "The API changed: run make schema." >&2; exit 1; }

format: setup
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	@$(call with,node) npx biome check --write

schema: $(VENV)/installed node_modules/.package-lock.json
	@$(call with,node) $(generate_schema) >$(SCHEMA)

# Needs uv. The lock files hold versions and hashes, and no download addresses.
lock: compile := uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes --no-annotate --no-header
lock:
	cd backend && $(compile) -o requirements.txt && $(compile) --extra dev -c requirements.txt -o requirements-dev.txt

test-frontend: setup
	@$(call with,node) cd frontend && npx vitest run

test-backend: setup
	@$(call with,build test pooler) cd backend && .venv/bin/pytest -q --numprocesses 3 --dist worksteal $(PYTEST)

test-e2e: setup
	@patches/bindir patched >/dev/null; patches/bindir stock >/dev/null
	@$(call with,node browser proxy) cd e2e && npx playwright test $(PLAYWRIGHT)

# The same story against a running `docker compose up`.
test-compose: setup
	@$(call with,node browser) cd e2e && PGVAC_E2E_URL=http://127.0.0.1:$${PGVAC_PORT:-8432} npx playwright test /story.spec

# Swaps a cluster in a clean Debian sid to the packages and back.
test-packages: setup
	patches/tests/packages

# Needs Docker, and the image that `docker build -f patches/Dockerfile -t pgvac-postgres .` makes.
test-image: setup
	cd backend && PGVAC_IMAGE=$(IMAGE) .venv/bin/pytest -q ../patches/tests/test_image.py $(PYTEST)

packages:
	@built=$$(patches/packages $(DISTRIBUTION) $(SOURCE)); folder=dist/$(DISTRIBUTION); \
		rm -rf $$folder; mkdir -p dist; cp -r "$$built" $$folder; cp backend/src/pgvac/cli/pgvac-describe-binaries $$folder; \
		ls $$folder/*.deb; echo "docs/packages.md says how to check and install them."

screenshots: setup
	@patches/bindir patched >/dev/null
	@$(call with,node browser) cd e2e && PGVAC_PICTURES=../docs/images npx playwright test /tour.spec

bench: bench-heap bench-light bench-overhead bench-autovacuum bench-default bench-adaptive bench-bursts bench-throttled bench-throttle-latency bench-apply bench-apply-overhead bench-latency bench-timeline bench-cost bench-estimates bench-logs bench-bloat bench-space bench-rewrites bench-simulator bench-fixes bench-plan bench-jobs bench-lag bench-scale bench-fleet bench-scrolling

bench-heap:
	patches/bench/parallel-heap $(BENCH)

bench-light:
	patches/bench/light-vacuums $(BENCH)

bench-overhead:
	patches/bench/progress-overhead $(BENCH)

bench-space:
	patches/bench/space-overhead $(BENCH)

bench-autovacuum:
	patches/bench/parallel-autovacuum $(BENCH)

bench-default:
	patches/bench/default-autovacuum $(BENCH)

bench-adaptive:
	patches/bench/adaptive-under-load $(BENCH)

bench-bursts:
	patches/bench/bursty-updates $(BENCH)

bench-throttled:
	patches/bench/throttled-workers $(BENCH)

bench-throttle-latency:
	patches/bench/throttle-latency $(BENCH)

bench-apply:
	patches/bench/parallel-apply $(BENCH)

bench-apply-overhead:
	patches/bench/apply-overhead $(BENCH)

bench-latency: setup
	@patches/bindir patched >/dev/null
	@$(call with,node browser) cd e2e && npx playwright test --config bench latency

bench-timeline: setup
	@patches/bindir patched >/dev/null
	@$(call with,node browser) cd e2e && npx playwright test --config bench timeline

bench-scrolling: setup
	@patches/bindir patched >/dev/null
	@$(call with,node browser) cd e2e && npx playwright test --config bench scrolling

# Runs a module of backend/bench with these builds of the server.
backend_bench = cd backend && .venv/bin/python -m bench.$(1) $(foreach build,$(2),--$(build) "$$(../patches/bindir $(build))") $(BENCH)

bench-cost: setup
	$(call backend_bench,watching_cost,stock patched)

bench-estimates: setup
	$(call backend_bench,estimates,stock patched) --pgvector "$$(../scripts/pgvector-dir)"

bench-logs: setup
	$(call backend_bench,log_import,stock)

bench-bloat: setup
	$(call backend_bench,bloat,stock patched)

bench-simulator: setup
	$(call backend_bench,simulator,stock)

bench-plan: setup
	$(call backend_bench,tuning_plan,stock)

bench-rewrites: setup
	$(call backend_bench,rewrites) --with-repack "$$(../scripts/stock-bindir 19)" \
		--with-extensions "$$(../scripts/debian-bindir 18 postgresql-18-repack postgresql-18-squeeze)"

bench-jobs: setup
	$(call backend_bench,jobs,stock)

bench-fixes: setup
	$(call backend_bench,fixes,stock patched)

bench-lag: setup
	$(call backend_bench,lag_guard,patched)

bench-scale: setup
	@$(call with,exporter) $(call backend_bench,scale,stock)

bench-fleet: setup
	$(call backend_bench,fleet,stock)

soak: setup
	$(call backend_bench,soak,patched)
