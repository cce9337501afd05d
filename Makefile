PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
READY := .venv/ready
PACKAGES := --quiet --constraint constraints.txt --editable '.[dev]'
WORKFLOW := Snakefile workflow/rules

.PHONY: run install test lint bench

run: $(READY)  ## the default studies, their tables and the report
	$(BIN)/snakemake --cores $(CORES) --report report.html --report-after-run >/dev/null
	@cat results/_findings/screen.txt
	@echo "The report is $(CURDIR)/report.html"

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@# uv takes a third of pip's time, but does not read pip's choice of index.
	(! $(BIN)/pip config list | grep -q '[.]index-url' && $(BIN)/pip install --quiet uv \
	    && $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode $(PACKAGES)) || $(BIN)/pip install $(PACKAGES)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m evoensemble.pipeline.precompile
	touch $@

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check $(WORKFLOW)
	$(BIN)/snakemake --lint

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

bench: $(READY)  ## or one topic: make bench TOPICS=generation
	$(BIN)/python -m benchmarks $(TOPICS)
