PYTHON ?= python3
BIN := .venv/bin

# The tests that run again on other versions of the libraries: a minute or two, through every kind of work.
QUICK := tests/cli tests/cohort tests/data_loaders tests/evaluation tests/findings tests/metrics tests/model tests/storage \
	tests/studies/test_comparison.py tests/studies/test_ranks.py tests/reporting/test_plots.py \
	--ignore tests/evaluation/test_cluster.py
QUICK_TOOLS := 'pytest>=8.3' 'pytest-xdist>=3.6' 'hypothesis>=6.110'

.PHONY: demo docs notebook test test-lowest test-pandas3 lint

demo: .venv/installed
	$(BIN)/survsel select --dataset dlbcl --out results/demo --overwrite

test: .venv/installed-for-tests
	$(BIN)/pytest -q -n 2

test-lowest: VERSIONS := --resolution lowest-direct
# The newest lifelines asks for pandas 2, so this brings the older release that a user with pandas 3 gets.
test-pandas3: VERSIONS := 'pandas>=3'
test-lowest test-pandas3: .venv/installed-for-tests
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/$@
	$(BIN)/uv pip install --quiet --python build/$@ --editable . $(QUICK_TOOLS) $(VERSIONS)
	build/$@/bin/pytest -q -n 2 $(QUICK)

docs: .venv/installed-for-docs
	$(BIN)/mkdocs build --strict

notebook: .venv/installed-for-docs
	$(BIN)/jupytext --to ipynb --output docs/tutorial.ipynb docs/tutorial.md \
		--update-metadata '{"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}'

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-for-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[docs]'
	touch $@ .venv/installed

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ .venv/installed .venv/installed-for-docs
