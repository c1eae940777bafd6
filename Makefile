PYTHON ?= python3
BIN := .venv/bin
PROVIDERS := tests/support/providers
SOURCES := pyproject.toml $(wildcard locale/*/LC_MESSAGES/*.po)

.PHONY: demo providers test test-install check messages benchmarks

demo: .venv/installed
	$(BIN)/xuejian serve --demo

providers: .providers/installed

test: .venv/installed-dev providers
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test-install: .venv/installed-dev
	$(BIN)/python -m pytest -m installs

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/lint-imports
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemigrations --check --dry-run

messages: .venv/installed-dev
	DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python manage.py makemessages

benchmarks: .venv/installed-benchmarks
	$(BIN)/python -m tools.benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installing also compiles the translations.
.venv/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

# The CAS and OpenID Connect servers that the sign-on tests start. The first needs an older Django.
.providers/installed: $(addprefix $(PROVIDERS)/,requirements.txt build-constraints.txt package.json)
	$(PYTHON) -m venv .providers/cas
	.providers/cas/bin/python -m pip install --quiet --requirement $(PROVIDERS)/requirements.txt \
	  --build-constraint $(PROVIDERS)/build-constraints.txt
	mkdir -p .providers/oidc
	cp $(PROVIDERS)/package.json .providers/oidc/
	cd .providers/oidc && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@
