PYTHON ?= python3
BIN := .venv/bin
FOLDERS := ptx ir sass recompile cache softgpu interceptor daemon tools

.PHONY: setup demo test test-slow test-rocm test-amd-libraries forget-rocm-cache format lint workloads benchmarks benchmark-libraries fuzz clean

setup: .venv/installed
	@$(BIN)/python build_native.py

.venv/installed: pyproject.toml setup.py
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

demo: setup
	@$(BIN)/python examples/demo.py build/demo

test: setup
	$(BIN)/python -m pytest -q -n auto

test-slow: setup
	$(BIN)/python -m pytest -q -n auto -m slow

# AMD's own HIP, on the software GPU's emulated /dev/kfd. It needs a newer libstdc++ than many systems have.
ROCM_RUNS := 7.2 7.2-large_bar 6.3.3
release = $(word 1,$(subst -, ,$*))
card = $(word 2,$(subst -, ,$*))
ROCM = $(CURDIR)/build/rocm-$(release)
KFD := $(CURDIR)/softgpu/lib/libredwarp-softgpu-kfd.so
MICROMAMBA = $(or $(shell command -v micromamba),$(error make test-rocm needs micromamba on PATH))
CONDA_INSTALL = $(MICROMAMBA) create --yes --quiet --prefix "$(CURDIR)/$(@D)" --override-channels --channel conda-forge
# The demo always chooses its own GPU.
ROCM_TESTS := tests/end_to_end --ignore tests/end_to_end/test_demo.py

test-rocm: $(ROCM_RUNS:%=test-rocm-%) test-amd-libraries build/device-libs/installed
	$(BIN)/python -m pytest -q -m rocm tests/softgpu/test_device_library.py

# The tests install what they need of AMD's libraries. `make workloads` runs the rest of them.
test-amd-libraries: setup build/rocm-7.2/installed
	$(BIN)/python -m pytest -q -n auto -m 'rocm and not workload' tests/libraries/test_amd_libraries.py

.SECONDEXPANSION:
test-rocm-%: export REDWARP_SOFTGPU_CARD = $(card)
test-rocm-%: export AMD_COMGR_CACHE_DIR = $(CURDIR)/build/comgr
test-rocm-%: export REDWARP_TEST_CACHE = $(CURDIR)/build/rocm-cache
test-rocm-%: setup forget-rocm-cache build/rocm-$$(release)/installed
	REDWARP_TEST_HIP="$(ROCM)/lib/libamdhip64.so.$(firstword $(subst ., ,$*))" \
	LD_PRELOAD="$(ROCM)/lib/libstdc++.so.6:$(KFD)" REDWARP_SOFTGPU=strict,gfx1100,gfx1101,memory=2048 \
	$(BIN)/python -m pytest -q -m 'not workload' tests/softgpu/test_hip.py tests/softgpu/test_kfd.py
	REDWARP_TEST_GPU=amd REDWARP_TEST_ENV="'ROCM_PATH=$(ROCM)' 'LD_PRELOAD=$(KFD)'" \
	$(BIN)/python -m pytest -q -n auto -m 'not workload and not slow' $(ROCM_TESTS)
	REDWARP_TEST_GPU=amd REDWARP_TEST_ENV="'ROCM_PATH=$(ROCM)' 'LD_PRELOAD=$(ROCM)/lib/libstdc++.so.6:$(KFD)'" \
	$(BIN)/python -m pytest -q -n auto -m 'not workload and not slow' tests/interceptor/driver/test_cases.py

# The runs of one `make` share their translations.
forget-rocm-cache:
	rm -rf build/rocm-cache

.PRECIOUS: build/rocm-%/installed
build/rocm-%/installed:
	$(CONDA_INSTALL) hip-runtime-amd=$*
	touch $@

build/rocm-7.2/installed: tests/support/rocm_7.py | .venv/installed
	PYTHONPATH=tests $(BIN)/python -m support.rocm_7 $(@D)
	touch $@

# One of AMD's libraries for that HIP, by its name in tests/support/amd_libraries.py.
rocm-library-%: build/rocm-7.2/installed
	PYTHONPATH=tests $(BIN)/python -m support.amd_libraries $*

build/device-libs/installed:
	$(CONDA_INSTALL) --no-deps rocm-device-libs=6.4.3
	touch $@

workloads: setup test-amd-libraries test-rocm-6.0.2
	$(BIN)/python -m pytest -s -m workload

benchmarks: setup benchmark-libraries
	$(BIN)/python -m redwarp.tools.benchmarks.startup
	$(BIN)/python -m redwarp.tools.benchmarks.parsing
	$(BIN)/python -m redwarp.tools.benchmarks.service
	$(BIN)/python -m redwarp.tools.benchmarks.interpreter
	$(BIN)/redwarp run --gpu soft:gfx1100 -- $(BIN)/python -m redwarp.tools.benchmarks.matrices gfx1100
	$(BIN)/redwarp run --gpu soft:gfx1201 -- $(BIN)/python -m redwarp.tools.benchmarks.matrices gfx1201

benchmark-libraries: setup build/rocm-7.2/installed
	$(BIN)/python -m pytest -q -s -m workload tests/libraries/test_costs.py

FUZZ_SECONDS ?= 900
fuzz: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[fuzz]'
	$(BIN)/python tests/ptx/fuzz.py fatbin $(FUZZ_SECONDS)
	$(BIN)/python tests/ptx/fuzz.py parser $(FUZZ_SECONDS)
	$(BIN)/python tests/sass/fuzz.py $(FUZZ_SECONDS)

# Each takes its style from the nearest .clang-format. The programs under tests/ are inputs, and stay as they are.
C_SOURCES = $(shell find $(FOLDERS) examples -regex '.*\.\(c\|h\|cpp\|cu\)')

format: .venv/installed
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(C_SOURCES)

# mypy cannot follow the package mapping, so it reads the same layout made of links.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@echo clang-format --dry-run --Werror
	@$(BIN)/clang-format --dry-run --Werror $(C_SOURCES)
	@mkdir -p build/typed/redwarp
	@ln -sfr redwarp/*.py $(FOLDERS) build/typed/redwarp/
	MYPYPATH=build/typed $(BIN)/mypy --strict --cache-dir build/mypy -p redwarp -m build_native

clean:
	rm -rf build dist interceptor/lib softgpu/lib
