PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
PORT ?= 8000
TOOLS ?= $(CURDIR)/.tools
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

# An editable install is compiled on first use; without this, on every use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint check-wheel benchmark tools

run: .venv/run.installed
	exec $(BIN)/topoplan serve --demo --port $(PORT)

test: .venv/test.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-wheel: | $(BIN)/python
	$(BIN)/python scripts/check_wheel.py

benchmark: .venv/test.installed
	$(BIN)/python -m benchmarks

# The real programs that tests and benchmarks compare with. PgBouncer comes from the system.
tools: $(TOOLS)/bin/gitea
	test -e .tools || ln -s $(TOOLS) .tools

$(TOOLS)/bin/gitea:
	micromamba create --yes --quiet --prefix $(TOOLS) --override-channels --channel conda-forge \
		kubernetes-server=1.34 kubernetes-client=1.34 etcd kustomize=5.8 opentofu postgresql redis-server \
		kubernetes-helm=4 flux=2.8 gitea

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "topoplan needs Python 3.11 or later." >&2; exit 2; }
	$(PYTHON) -m venv .venv

.venv/run.installed: EXTRAS :=
.venv/test.installed: EXTRAS := [test]
.venv/lint.installed: EXTRAS := [test,lint]
.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing topoplan$(EXTRAS) into .venv"
	@$(INSTALL) --editable '.$(EXTRAS)'
	@touch $@
