PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: env demo test lint bench soak docs

env: $(INSTALLED)

$(INSTALLED): pyproject.toml setup.cfg constraints/tested.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --constraint constraints/tested.txt --editable '.[simulation,odometry,dask,ros,torch,cuda,test,lint]'
	touch $@

demo: env
	$(BIN)/roadscene demo

test: env
	$(BIN)/python -m pytest

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: env
	$(BIN)/pip install --quiet pyoctomap
	PYTHONPATH=test $(BIN)/python bench/run.py $(ONLY)

soak: env
	PYTHONPATH=test $(BIN)/python bench/soak.py $(MINUTES)

docs: env
	$(BIN)/python test/support/reference.py
