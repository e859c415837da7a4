PYTHON ?= python3
BIN := .venv/bin
# The package as it is installed, with training/ inside it: mypy and import-linter cannot follow the mapping.
LAYOUT := build/layout
export OMP_NUM_THREADS ?= 1
export ORT_DISABLE_TELEMETRY ?= 1

.PHONY: quickstart test test-slow pytest lint test-toolkits bench baselines results docs dist generated pictures

quickstart: .venv/ready
	$(BIN)/sevens train --out runs/quickstart --resume auto
	$(BIN)/sevens export runs/quickstart --out runs/quickstart.safetensors
	$(BIN)/sevens evaluate runs/quickstart.safetensors --against random greedy heuristic --games 100000

# Side by side, since mypy alone would leave a core idle.
test: .venv/ready
	$(MAKE) --no-print-directory -j 2 lint pytest

PYTEST := NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -rs -n 2 --dist worksteal
pytest: .venv/ready
	NUMBA_BOUNDSCHECK=1 $(BIN)/python tests/compile_first.py
	$(PYTEST) -m "not slow"

test-slow: .venv/ready
	$(PYTEST) -m slow

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf $(LAYOUT) && mkdir -p $(LAYOUT)
	cp -R sevens_env $(LAYOUT) && cp -R training configs checkpoints $(LAYOUT)/sevens_env
	cd $(LAYOUT) && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache sevens_env
	cd $(LAYOUT) && ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml

ON_THE_LOWEST := command_line export foreign_policies gymnasium learning modules pettingzoo reading reports rewards
TOOLKIT_TESTS := pytest -q --noconftest tests/toolkits
test-toolkits: .venv-toolkits/ready .venv-agilerl/ready .venv-benchmarl/ready .venv-rllib/ready .venv-lowest/ready \
		.venv-transformers/ready
	.venv-toolkits/bin/$(TOOLKIT_TESTS) -k "not (agilerl or benchmarl or test_lowest or test_transformers)" --ignore tests/toolkits/test_rllib.py
	HF_HUB_OFFLINE=1 WANDB_MODE=disabled .venv-agilerl/bin/$(TOOLKIT_TESTS)/test_examples.py -k agilerl
	WANDB_MODE=disabled .venv-benchmarl/bin/$(TOOLKIT_TESTS)/test_examples.py -k benchmarl
	RAY_USAGE_STATS_ENABLED=0 .venv-rllib/bin/$(TOOLKIT_TESTS)/test_rllib.py
	HF_HUB_DISABLE_TELEMETRY=1 .venv-transformers/bin/$(TOOLKIT_TESTS)/test_transformers.py
	.venv-lowest/bin/pytest -q tests/toolkits/test_lowest.py $(patsubst %,tests/test_%.py,$(ON_THE_LOWEST))

bench: .venv-bench/ready
	.venv-bench/bin/python -m benchmarks $(PARTS)

baselines: .venv/ready
	$(BIN)/python -m benchmarks.baselines

# These train an agent by its recipe, and put it in place with its card. The shipped master is stronger, and stays.
agent-champion: PLACE = checkpoints
agent-master: PLACE = checkpoints/recipe
agent-champion agent-master: agent-%: .venv/ready
	$(BIN)/sevens train $* --out runs/$* --resume auto
	cp runs/$*/agent.safetensors $(PLACE)/$*.safetensors
	$(BIN)/sevens card runs/$* --out $(PLACE)/$*.md

results: .venv/ready
	$(BIN)/python -m benchmarks.results $(PARTS)

docs: .venv/ready
	$(BIN)/sphinx-build -q -W -E -c docs -d build/doctrees . build/site
	cp build/site/README.html build/site/index.html

# A package index shows the README by itself, so its links need the address of the published repository.
dist: .venv/ready
	$(if $(REPOSITORY),,$(error give the repository's address, as in: make dist REPOSITORY=https://HOST/OWNER/sevens-env))
	rm -rf build/release && mkdir -p build/release
	cp -R pyproject.toml LICENSE sevens_env training configs checkpoints build/release
	sed -E 's#\]\(([^):]*)\)#]($(REPOSITORY)/blob/main/\1)#g; /^!\[/s#/blob/main/#/raw/main/#' README.md > build/release/README.md
	printf '\n[project.urls]\nRepository = "%s"\n' '$(REPOSITORY)' >> build/release/pyproject.toml
	$(BIN)/python -m build --no-isolation --outdir $(or $(OUT),dist) build/release

generated: .venv/ready
	$(BIN)/python docs/write_notebook.py
	$(BIN)/python docs/write_vectors.py > docs/test-vectors.json
	$(BIN)/python tests/runs.py > tests/logged-figures.json

pictures: .venv/ready
	SEVENS_SCREENSHOTS=build/screenshots $(BIN)/pytest -q tests/test_browser.py -k newcomer
	cp build/screenshots/table-1280.png docs/table.png
	cp build/screenshots/review-1280.png docs/review.png

.venv/ready: pyproject.toml requirements/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements/constraints.txt -e ".[train,dev,docs]"
	@# Type checkers cannot follow an editable install's import hook, but they do look for this folder.
	stubs=$$($(BIN)/python -c "import site; print(site.getsitepackages()[0])")/sevens_env-stubs \
		&& rm -rf "$$stubs" && mkdir "$$stubs" && ln -s "$(CURDIR)"/sevens_env/* "$(CURDIR)/training" "$$stubs"
	touch $@

# Toolkits and peers pin libraries in ways that clash, so each set has its own environment.
.venv-%/ready: pyproject.toml requirements/%.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install -q -r requirements/$*.txt
	touch $@
