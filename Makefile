PYTHON ?= python3
BIN := .venv/bin
# The package as it is installed, with training/ inside it: mypy and import-linter cannot follow the mapping.
LAYOUT := build/layout
export OMP_NUM_THREADS ?= 1
export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: quickstart test lint test-toolkits bench results pictures

quickstart: .venv/ready
	$(BIN)/sevens train quick --out runs/quickstart $(if $(wildcard runs/quickstart/config.toml),--resume)
	$(BIN)/sevens export runs/quickstart --out runs/quickstart.safetensors
	$(BIN)/sevens evaluate runs/quickstart.safetensors --against random greedy heuristic --games 200000

test: lint
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LAYOUT) && mkdir -p $(LAYOUT)
	cp -R sevens_env $(LAYOUT) && cp -R training configs checkpoints $(LAYOUT)/sevens_env
	cd $(LAYOUT) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache sevens_env
	cd $(LAYOUT) && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml

test-toolkits: .venv-toolkits/ready .venv-rllib/ready
	.venv-toolkits/bin/pytest -q --noconftest tests/toolkits/test_examples.py tests/toolkits/test_supersuit.py
	RAY_USAGE_STATS_ENABLED=0 .venv-rllib/bin/pytest -q --noconftest tests/toolkits/test_rllib.py

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(PARTS)

results: .venv/ready
	$(BIN)/sevens benchmark --report docs/results.md
	$(BIN)/sevens benchmark champion search --deterministic --games 840 --report docs/results-search.md

pictures: .venv/ready
	$(BIN)/sevens play --humans 0 --seed 7 --record build/champion-game.json > /dev/null
	$(BIN)/sevens replay build/champion-game.json --out docs/champion.gif

.venv/ready: pyproject.toml requirements/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements/constraints.txt -e ".[train,dev]"
	touch $@

# Toolkits and peers pin libraries in ways that clash, so each set has its own environment.
.venv-%/ready: pyproject.toml requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install -q -r requirements/$*.txt
	touch $@
