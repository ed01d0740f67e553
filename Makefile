PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: all test check lint bench specs clean

# Builds torchcpp from the committed specs.
all: $(INSTALLED)
	$(BIN)/regenerate-bindings

test: all
	$(BIN)/pytest -n 2 --dist loadfile

check: all
	$(BIN)/regenerate-bindings check
	cd generated && ../$(BIN)/python -m mypy.stubtest torchcpp

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict

bench: all
	$(BIN)/python -m benchmarks $(ROWS)

# Rewrites the committed specs: make specs JAVADOC=pytorch-1.12.1-1.5.8-javadoc.jar
specs: $(INSTALLED)
	$(BIN)/regenerate-bindings parse --javadoc "$(JAVADOC)" --all-declared \
		--namespace torch::nn --namespace torch::optim

clean:
	rm -rf build/* generated/* dist

# The .pth file makes the generated packages importable from any folder.
$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	$(BIN)/python -c "import os, site; \
		print(os.path.abspath('generated'), file=open(site.getsitepackages()[0] + '/generated.pth', 'w'))"
	touch $@
