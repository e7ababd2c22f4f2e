PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
OUT ?= runs/demo

.PHONY: demo install test test-gpu lint docs

# Trains and evaluates on simulated scans, or on your own with DATA=path.
demo: $(INSTALLED)
ifdef DATA
	$(BIN)/bcus train "$(DATA)" --model backbone --out "$(OUT)-$$(date +%Y%m%d-%H%M%S)"
else
	$(BIN)/bcus phantom --out "$(OUT)-scans" --patients 200 --overwrite
	$(BIN)/bcus train "$(OUT)-scans" --model rpf-eld --backbone test_resnet --pretrained none \
		--image-size 64 --epochs 12 --set lr=4e-3 --set teacher.lr=4e-3 --out "$(OUT)" --overwrite
endif

test: $(INSTALLED)
	$(BIN)/python -m pytest

# Without a GPU, each of these skips and says why.
test-gpu: $(INSTALLED)
	$(BIN)/python -m pytest -m gpu

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as site/index.html.
docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@
