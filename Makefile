PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: apk demo docs test test-slow lint format nvidia

demo: $(VENV)/.base
	$(BIN)/pvedge demo

docs: $(VENV)/.base
	$(BIN)/python -m docs.generate_api

DEMO_MODEL := android-demo/build/demo/demo.pvedge

apk: $(VENV)/.base $(if $(MODEL),,$(DEMO_MODEL))
	$(BIN)/python -m export.android.apk "$(or $(MODEL),$(DEMO_MODEL))"

$(DEMO_MODEL): $(VENV)/.base $(wildcard pvedge/*/*.onnx pvedge/*/*.py)
	$(BIN)/pvedge demo --output $(@D) >/dev/null

test: lint nvidia
	$(BIN)/pytest -rfEs

test-slow: $(VENV)/.dev
	$(BIN)/pytest -m slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy docs/generate_api.py
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# What tests TensorRT without a GPU, on x86 Linux. The sets share module names, so each has its own folder.
# Where one has no wheel for this Python, its tests skip.
nvidia: $(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),$(addprefix $(VENV)/nvidia/,rtx jetpack-6 tensorrt-11))

$(VENV)/nvidia/rtx: PACKAGES := 'tensorrt-rtx-cu13-bindings==1.7.1.116' 'tensorrt-rtx-cu13-libs==1.7.1.116'
$(VENV)/nvidia/jetpack-6: PACKAGES := 'tensorrt-cu12-bindings==10.3.0' 'cuda-bindings==12.8.0'
$(VENV)/nvidia/tensorrt-11: PACKAGES := 'tensorrt-cu13-bindings==11.4.*' 'cuda-bindings==13.*' cuda-pathfinder
$(VENV)/nvidia/%: | $(BIN)/pip
	-$(BIN)/pip install --quiet --no-deps --only-binary :all: --target $@ $(PACKAGES)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
