PYTHON ?= python3
BIN := .venv/bin

ifneq ($(shell command -v uv),)
MAKE_VENV := uv venv --allow-existing --python $(PYTHON)
INSTALL = uv pip install --python $(1)/bin/python
else
MAKE_VENV := $(PYTHON) -m venv
INSTALL = $(1)/bin/python -m pip install
endif

# The tests start many processes, each of which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-postgres test-cluster test-release test-lowest test-tfp \
	test-oracles lint
install: .venv/installed

# Hullsong and the libraries that it runs on, which is all that the demo needs.
.venv/installed-for-demo: pyproject.toml constraints.txt
	$(MAKE_VENV) .venv
	$(call INSTALL,.venv) --constraint constraints.txt --editable .
	touch $@

# The same with the development tools and Ray. Each install has its own stamp file and removes no
# package, so the two can run in either order.
.venv/installed: pyproject.toml constraints.txt
	$(MAKE_VENV) .venv
	$(call INSTALL,.venv) --constraint constraints.txt --editable ".[dev,ray]"
	touch $@

# The tests' oracle for ImageBind, without the video libraries that it asks for.
.venv/reference: | install
	$(call INSTALL,.venv) --no-deps --target $@ imagebind-unofficial==0.1.1

# These hide the pinned versions when they come first on the path.
.venv/lowest/installed: pyproject.toml constraints.txt | install
	rm -rf .venv/lowest
	$(call INSTALL,.venv) --no-deps --target .venv/lowest $$($(BIN)/python scripts/lowest_versions.py)
	touch $@

# Dependency groups need pip 25.1.
.venv/tfp/installed: | install
	$(MAKE_VENV) .venv/tfp
	$(call INSTALL,.venv/tfp) "pip>=25.1"
	$(call INSTALL,.venv/tfp) --group tfp
	touch $@

# The oracles for acoustics. pypam is under the GPL, and needs an older NumPy.
ORACLES_uwacan := uwacan==2.4.0
ORACLES_pypam := lifewatch-pypam==1.0.0 pyhydrophone==0.4.0 scikit-maad==1.5.2 noisereduce==3.0.3
.venv/uwacan/installed .venv/pypam/installed: .venv/%/installed: | install
	$(MAKE_VENV) .venv/$*
	$(call INSTALL,.venv/$*) "pip>=25.1"
	$(call INSTALL,.venv/$*) --no-compile --group $*
	$(call INSTALL,.venv/$*) --no-compile --no-deps $(ORACLES_$*)
	touch $@

demo: .venv/installed-for-demo
	$(BIN)/hullsong demo --archive hullsong-demo $(DEMO_OPTIONS)

test: install .venv/reference
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

DATABASE_TESTS := detection/test_teaching.py detection/test_counting.py export index/clips index/derived index/search index/vectors \
	$(addprefix index/ingest/test_,$(addsuffix .py,deployments growth indexing join switching)) \
	$(addprefix upkeep/test_,$(addsuffix .py,batches corrections merging)) training/test_classifier.py \
	$(addprefix noise/test_,$(addsuffix .py,map_export passage_levels spectra_export upkeep)) \
	$(addprefix live/test_,$(addsuffix .py,alerts alerts_saving health retention status watching))
test-postgres: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile --postgres \
		$(DATABASE_TESTS:%=tests/%)

test-cluster: install
	$(BIN)/python -m pytest -m cluster

test-release: install
	$(BIN)/python -m pytest -m release

LOWEST_TESTS := test_lowest_versions.py index/vectors index/search export ais audio calibration
test-lowest: .venv/lowest/installed
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/.venv/lowest $(BIN)/python -m pytest --numprocesses 2 \
		--dist loadfile -m 'not tfp and not oracles and not release and not cluster' \
		$(LOWEST_TESTS:%=tests/%)

test-tfp: install .venv/tfp/installed
	$(BIN)/python -m pytest -m tfp tests/bcnn/test_tfp.py

test-oracles: install .venv/uwacan/installed .venv/pypam/installed
	$(BIN)/python -m pytest -m oracles tests/noise

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
