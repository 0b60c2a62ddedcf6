PYTHON ?= python$(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin
BENCHMARKS ?= accuracy noise cohorts fit scale evidence variant_tables reading binning pileup long_reads gc_correction tree cell_tree fine_bins report

.PHONY: demo test lint wheel bench clean

demo: $(VENV)/.plain
	$(BIN)/copymix fit test_data/reads.tsv.gz -o demo/fit --force
	$(BIN)/copymix evaluate demo/fit --labels test_data/labels.tsv --states test_data/states.tsv.gz
	$(BIN)/copymix report demo/fit -o demo/report.html --force
	$(BIN)/copymix simulate -o demo/bams --cells 60 --bins 300 --clones 3 --bams barcoded --force
	$(BIN)/copymix bin demo/bams/cells.bam --cell-tag CB --bin-size 10kb \
		--reference demo/bams/reference.fa --map demo/bams/map.wig -o demo/bins.parquet --force
	$(BIN)/copymix fit demo/bins.parquet -o demo/fit_of_bams --force
	$(BIN)/copymix evaluate demo/fit_of_bams --labels demo/bams/labels.tsv

test: $(VENV)/.test
	$(BIN)/pytest -n 2

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel: $(VENV)/.test
	$(BIN)/python -m build --wheel

bench: $(VENV)/.bench
	$(BIN)/python -m compileall -q src
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name; done

clean:
	rm -rf $(VENV) demo dist

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
