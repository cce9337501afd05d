PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
RUNNABLE := .venv/runnable
READY := .venv/ready
WORKFLOW := Snakefile workflow/rules

# Installs the package with the extras $(1). uv takes a third of pip's time, but does not read pip's choice of index.
PACKAGES = --quiet --constraint constraints.txt --editable '.[$(1)]'
INSTALL = (! $(BIN)/pip config list | grep -q '[.]index-url' && $(BIN)/pip install --quiet uv \
    && $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode $(PACKAGES)) || $(BIN)/pip install $(PACKAGES)

.PHONY: run install docs test lint bench

run: $(RUNNABLE)  ## the default studies, their tables and the report
	$(BIN)/snakemake --cores $(CORES) --report report.html --report-after-run >/dev/null
	@cat results/_findings/screen.txt
	@echo "The report is $(CURDIR)/report.html"

install: $(READY)  ## with the development tools, which `run` does without

$(RUNNABLE): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(call INSTALL,onnx)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m evoensemble.pipeline.precompile
	touch $@

$(READY): $(RUNNABLE)
	$(call INSTALL,dev)
	touch $@

docs: $(READY)  ## the manual, as site/index.html
	$(BIN)/mkdocs build --strict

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
