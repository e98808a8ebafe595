PYTHON ?= python3
BIN := .venv/bin
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"$$/\1/p' reconcilers/__init__.py)
IMAGE ?= localhost/reconcile:$(VERSION)
# The first engine that works. A docker command may be there with no daemon behind it.
ENGINE ?= $(shell for engine in docker podman buildah; do $$engine info > /dev/null 2>&1 && echo $$engine && break; done)

.PHONY: demo test image test-image sweep churn slips bench picture lint pins

demo: .venv/ready
	@$(BIN)/reconcile demo

test: .venv/ready
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

image:
	$(or $(ENGINE),$(error an image needs docker, podman or buildah, and none of them works here)) build --tag $(IMAGE) \
		--build-arg VERSION=$(VERSION) --build-arg REVISION=$(shell git rev-parse HEAD 2> /dev/null) $(BUILD_ARGS) .

test-image: image .venv/ready
	ENGINE=$(ENGINE) IMAGE=$(IMAGE) $(BIN)/pytest -q tests/install/in_the_image.py

sweep: .venv/ready
	SWEEP=all $(MAKE) test ARGS="tests/faults/test_sweep.py -rP"

churn: .venv/ready
	CHURN=long $(MAKE) test ARGS="tests/faults/test_churn.py tests/faults/test_churn_of_access.py tests/builtin/restart/test_on_a_server.py -rP"

slips: .venv/ready
	SLIPS=all $(MAKE) test ARGS="tests/faults/test_slips.py -rP"

# An installed package has its bytecode. An editable one may not, and would be compiled again at each start.
bench: .venv/ready
	$(BIN)/python -m compileall -q cli.py reconcilers
	$(BIN)/python -m benchmarks $(ARGS)

picture: .venv/ready
	$(BIN)/python docs/picture.py

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

# Moves every pin to the newest version that pyproject.toml allows. Use the oldest supported Python.
pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt
	@touch .venv/ready
