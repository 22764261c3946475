# A thin front for CMake. docs/building.md explains each target.
BUILD ?= build
STAGE ?= stage
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PYTEST_FLAGS ?=
ROUNDS ?= 3

NVIDIA_HEADERS = $(abspath $(BUILD))/nvidia
export KERNTRACE_BUILD = $(abspath $(BUILD))
export KERNTRACE_PREFIX = $(KERNTRACE_BUILD)
VENV = PATH="$(CURDIR)/.venv/bin:$$PATH"

# Tested by the shell, since set-up may only just have installed these.
define configure
	@set --; \
	if [ ! -f $(BUILD)/CMakeCache.txt ] && command -v ninja >/dev/null; then set -- -G Ninja; fi; \
	if [ -d "$(NVIDIA_HEADERS)" ]; then set -- "$$@" "-DCUDAToolkit_ROOT=$(NVIDIA_HEADERS)"; fi; \
	cmake -S . -B $(BUILD) --log-level=NOTICE -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON "$$@" $(1) $(CMAKE_FLAGS)
endef

# Runs every benchmark of one name, and fails at the end if any did.
define benchmarks
	@failed=0; for script in bench/*/$(1).py; do \
	  echo "== $$script"; $(VENV) PYTHONPATH=bench python3 $$script || failed=1; \
	done; exit $$failed
endef

.PHONY: all demo install everything wheel test lint sanitize stress test-aarch64 bench stage test-gpu bench-gpu clean
.NOTPARALLEL:

all:
	$(call configure)
	cmake --build $(BUILD) -j $(JOBS)

# sh and zsh leave the ~ of PREFIX=~/.local as it is, and CMake then fails half way.
install: all
	cmake --install $(BUILD) --prefix "$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

demo:
	scripts/setup build demo
	$(call configure)
	cmake --build $(BUILD) -j $(JOBS) --target kerntrace kt_cli kt_probe opencl_demo
	$(BUILD)/bin/kerntrace run --force -o demo.kerntrace -- $(BUILD)/examples/opencl/opencl_demo
	@echo "Next: $(BUILD)/bin/kerntrace report demo.kerntrace --by kernel"

everything:
	scripts/setup
	$(call configure,-DKERNTRACE_TESTS=ON)
	cmake --build $(BUILD) -j $(JOBS)

wheel:
	scripts/setup build nvidia wheel
	$(VENV) scripts/wheel

test: everything wheel
	$(VENV) python3 -m pytest -n $(JOBS) $(PYTEST_FLAGS)

lint: everything
	$(VENV) scripts/lint $(JOBS)

sanitize: everything
	$(VENV) scripts/sanitize $(JOBS)

stress: everything
	$(VENV) STRESS_ROUNDS=$(ROUNDS) python3 -m pytest -n $(JOBS) tests/stress $(PYTEST_FLAGS)
	$(VENV) STRESS_ROUNDS=1 scripts/sanitize $(JOBS)

test-aarch64: everything
	scripts/setup optional/aarch64
	cmake -S . -B $(BUILD)/aarch64 --log-level=NOTICE -DKERNTRACE_TESTS=ON -DKERNTRACE_WERROR=ON \
	  -DCMAKE_TOOLCHAIN_FILE=$(CURDIR)/cmake/aarch64-linux-gnu.cmake \
	  -DCMAKE_FIND_ROOT_PATH=$(KERNTRACE_BUILD)/arm64
	cmake --build $(BUILD)/aarch64 -j $(JOBS) --target stress_parts unit_tests sdk_markers
	$(VENV) python3 -m pytest -n $(JOBS) -m aarch64 tests/aarch64 $(PYTEST_FLAGS)

bench: everything wheel
	$(call benchmarks,cpu)

stage: everything wheel
	scripts/stage "$(STAGE)"

# These two build only when there is no stage, so that a GPU host needs no compiler or network.
$(STAGE)/bin/kerntrace:
	$(MAKE) stage

test-gpu bench-gpu: KERNTRACE_BUILD = $(abspath $(STAGE))
test-gpu bench-gpu: VENV = PATH="$$PATH"

test-gpu: $(STAGE)/bin/kerntrace
	python3 -m pytest -m gpu tests/gpu $(PYTEST_FLAGS)

bench-gpu: $(STAGE)/bin/kerntrace
	$(call benchmarks,gpu)

clean:
	rm -rf $(BUILD) $(STAGE)
