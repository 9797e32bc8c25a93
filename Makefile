PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
export PATH := $(abspath $(VENV))/bin:$(PATH)
READY := $(VENV)/installed
RUN := $(VENV)/bin/python -m

.PHONY: book serve lab notebooks test lint bench study

book: $(READY)  ## Build _build/html/index.html; any warning is fatal
	$(VENV)/bin/jupyter-book build -W --keep-going .

serve: book  ## Serve the site to this computer
	$(RUN) http.server $(PORT) --bind 127.0.0.1 --directory _build/html

lab: $(READY)  ## Open the chapters in JupyterLab
	$(RUN) jupyterlab book/index.ipynb

notebooks: $(READY)  ## Rerun the chapters (or ONLY=book/cosine.ipynb) and strip their outputs
	$(VENV)/bin/python tools/numbering.py
	$(VENV)/bin/python tools/anchors.py
	$(VENV)/bin/python tools/notebooks.py $(ONLY)

lint: $(READY)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

test: lint  ## Every check
	OPENBLAS_NUM_THREADS=1 $(RUN) pytest -q -n 2 --ignore tests/browser --ignore tests/released
	$(RUN) pytest -q --nbval --nbval-current-env -W default book
	$(RUN) pytest -q -n 2 tests/released
	$(MAKE) book
	$(RUN) pytest -q -n 2 tests/browser

bench: book  ## Time the fits against their peers, and the figures against theirs
	$(RUN) benchmarks
	$(RUN) benchmarks.figures
	$(RUN) benchmarks.build

study: $(READY)  ## Rerun the power k-means simulation study, on all cores
	$(RUN) benchmarks.study

$(READY): requirements.txt pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet -r requirements.txt
	$(RUN) pip install --quiet --no-deps --editable .
	touch $@
