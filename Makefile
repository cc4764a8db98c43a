# Every target creates the environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BACKENDS ?= cpu,opencl,cuda,hip,level_zero,metal
GPU_PYTHON ?= 3.12
GROUPS := docs lint packaging peers test
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-all test-packaging test-systems quick gpu-tools gpu-bundle lint docs bench

demo: $(VENV)/.tack
	$(BIN)/tack demo

test: $(VENV)/.test
	$(BIN)/pytest -n auto --backends cpu,opencl

test-all: $(VENV)/.test
	$(BIN)/pytest -n auto --slow --backends $(BACKENDS)

# Installs what is built here in new environments. It needs git, micromamba and the registries.
test-packaging: $(VENV)/.packaging
	$(BIN)/pytest -n auto -rP tests/packaging

# Runs Python for Windows and for Arm here. It also needs Debian's wine64, qemu-user and
# libc6-arm64-cross.
test-systems: $(VENV)/.packaging
	$(BIN)/pytest -n auto -rP tests/systems

quick: $(VENV)/.test
	$(BIN)/pytest -n auto --backends cpu -m quick

# What runs the GPU backends on a CPU, but for the Debian packages that .ci/run lists.
gpu-tools: $(VENV)/.gpu

# What tools/validate_gpu.py needs on a machine with a GPU, this version of Python and no network.
gpu-bundle: $(VENV)/.tack
	$(BIN)/python tools/gpu_bundle.py --python $(GPU_PYTHON)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.peers
	$(BIN)/python -m benchmarks

$(VENV)/.tack: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --upgrade pip
	$(INSTALL) --editable ".[vis,view]"
	touch $@

$(VENV)/.gpu: $(VENV)/.tack
	$(INSTALL) --editable ".[cuda,hip,opencl]" --group gpu
	$(INSTALL) --upgrade --target $(VENV)/macos --no-deps --platform macosx_11_0_universal2 \
		pyobjc-framework-Metal
	micromamba create --quiet --yes --prefix $(abspath $(VENV))/conda --channel conda-forge \
		hip-runtime-amd=6.3.3 level-zero=1.33.1
	touch $@

$(GROUPS:%=$(VENV)/.%): $(VENV)/.%: $(VENV)/.tack
	$(INSTALL) --group $*
	touch $@
