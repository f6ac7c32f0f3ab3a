# Every target sets up what it needs, in .venv/ and build/. docs/development.md describes them.
PYTHON ?= python3
REF ?= HEAD
FUZZ_SECONDS ?= 600
DIFFERENTIAL_SECONDS ?= 1800
SEED ?= 1
export PATH := $(CURDIR)/.venv/bin:$(PATH)
PIP := .venv/bin/python -m pip --disable-pip-version-check --quiet
PYTEST := .venv/bin/python -m pytest -q
SITE = $$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')
C_FILES = $(shell find cpp examples benchmarks -name '*.[ch]' -o -name '*.[ch]pp')

# Builds incrementally and installs with the extras in $(1); $(2) holds further build settings.
install = $(PIP) install --no-build-isolation -Cbuild-dir=build/release $(2) '.[$(1)]'
# Configures the sources in $(2), or else the project, in build/$(1).
configure = .venv/bin/cmake -S $(or $(2),.) -B build/$(1) -G Ninja --log-level=WARNING \
	-DDISCRIMINANT_TESTS=ON -DCMAKE_PREFIX_PATH=$(SITE)
# -O1 would double the time of the build, and -O0 triple that of the tests.
SANITIZE := -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_CXX_FLAGS_SANITIZE=-Og -DDISCRIMINANT_SANITIZE=
COMMA := ,

.PHONY: demo test installed lint sanitize differential differential-long levels emulate \
	test-eigen fuzz wheel bench bench-compare instructions clean \
	test-windows test-windows-cpp test-musl test-oldest test-newest test-free-threaded \
	build-macos check-workflow test-rust test-wasm

demo: .venv/ready
	$(call install,demo)
	.venv/bin/python examples/demo.py

test: installed
	.venv/bin/ctest --test-dir build/release --no-tests=error --output-on-failure -j 2
	printf '%s\n' baseline avx2 | xargs -P 2 -I @ env DISCRIMINANT_ISA=@ \
		$(PYTEST) -p no:cacheprovider -m kernel $(shell grep -rl --include='*.py' mark.kernel tests)
	$(PYTEST) -n 2

# Few of the dependencies' modules are ever imported, so they are compiled only then.
unexport PYTHONDONTWRITEBYTECODE
installed: .venv/ready
	$(call install,test,--no-compile -Ccmake.define.DISCRIMINANT_TESTS=ON)

lint: installed
	$(PIP) install --group lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	.venv/bin/python .ci/check_layers.py
	.venv/bin/clang-format --dry-run --Werror $(C_FILES)
	$(call configure,tidy) -DDISCRIMINANT_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python \
		-DCMAKE_EXPORT_COMPILE_COMMANDS=ON
	ls $(foreach in,cpp/bindings cpp,build/tidy/$(in)/CMakeFiles/*/Unity/*.cxx) cpp/src/kernels/kernels.cpp | \
		xargs -n 1 -P $$(getconf _NPROCESSORS_ONLN) .venv/bin/clang-tidy -p build/tidy --quiet

# ThreadSanitizer needs a fixed address layout on recent kernels.
sanitize: .venv/ready
	$(call configure,asan) $(SANITIZE)address,undefined
	.venv/bin/cmake --build build/asan
	.venv/bin/ctest --test-dir build/asan --no-tests=error --output-on-failure -j 2
	$(call configure,tsan) $(SANITIZE)thread
	.venv/bin/cmake --build build/tsan
	cd build/tsan && setarch -R cpp/tests/core_tests

# Builds the Python package in build/$(1), with the further settings in $(2).
define package
	$(call configure,$(1)) $(2) -DDISCRIMINANT_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/.venv/bin/python
	.venv/bin/cmake --build build/$(1) --target _core
	rm -rf build/$(1)/python && cp -R python build/$(1)
	cp build/$(1)/cpp/bindings/_core.*.so build/$(1)/python/discriminant
endef
# Runs Python on that package. It is linked neither to the sanitizer nor to the C++ runtime.
sanitized = PYTHONPATH=build/$(1)/python ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$(c++ -print-file-name=libasan.so) $$(c++ -print-file-name=libstdc++.so)" .venv/bin/python

differential: installed
	$(call package,asan,$(SANITIZE)address$(COMMA)undefined)
	$(call sanitized,asan) -m pytest -q -n 2 --capture=sys tests/differential tests/inputs/test_stored_types.py

differential-long: installed
	$(call package,asan-long,$(SANITIZE)address -DCMAKE_CXX_FLAGS_SANITIZE=-O2)
	$(call sanitized,asan-long) tests/differential/routes.py $(SEED) --seconds $(DIFFERENTIAL_SECONDS)

levels: installed
	.venv/bin/python tests/levels/simulation.py docs/levels.md

# The aarch64 build is also the one that uses add_subdirectory and the static library.
emulate: export DISCRIMINANT_EMULATED = 1
emulate: installed
	$(PYTEST) -m avr tests/export
	cd build/release && qemu-x86_64 -cpu Nehalem cpp/tests/core_tests baseline
	cd build/release && qemu-x86_64 -cpu Haswell cpp/tests/core_tests avx2 2>/dev/null
	$(call configure,aarch64,examples/embedding) -DDISCRIMINANT_SOURCE=$(CURDIR) \
		--toolchain $(CURDIR)/.ci/platforms/aarch64.cmake -DCMAKE_BUILD_TYPE=Release
	.venv/bin/cmake --build build/aarch64
	cd build/aarch64 && export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu && \
		qemu-aarch64 core_tests baseline && \
		qemu-aarch64 adapt model.dsc && test "$$(qemu-aarch64 classify model.dsc 14 0)" = grip

test-rust: installed
	$(PYTEST) -m rust tests/export

test-wasm: installed
	$(PIP) install --group zig
	$(PYTEST) -m wasm tests/export

test-eigen: .venv/ready
	$(call configure,eigen) -DEigen3_DIR='$(EIGEN)/share/eigen3/cmake'
	grep -F 'Eigen3_DIR' build/eigen/CMakeCache.txt | grep -F '$(EIGEN)/share'
	.venv/bin/cmake --build build/eigen
	.venv/bin/ctest --test-dir build/eigen --no-tests=error --output-on-failure -j 2

fuzz: .venv/ready
	$(call configure,fuzz) $(SANITIZE)fuzzer-no-link,address,undefined -DCMAKE_CXX_COMPILER=clang++
	.venv/bin/cmake --build build/fuzz --target fuzz_loader
	mkdir -p build/fuzz/corpus && cp -R tests/data/format_* build/fuzz/corpus
	cd build/fuzz && cpp/tests/fuzz_loader -max_total_time=$(FUZZ_SECONDS) -timeout=5 \
		-malloc_limit_mb=64 corpus

wheel: .venv/ready
	$(PIP) install --group wheel
	rm -rf dist build/wheel
	.venv/bin/python -m build --sdist --wheel --no-isolation -Cbuild-dir=build/release --outdir build/wheel
	.venv/bin/auditwheel repair --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

test-windows-cpp: .venv/ready
	.ci/platforms/windows cpp

test-windows: .venv/ready
	.ci/platforms/windows wheel

test-musl: .venv/ready
	.ci/platforms/musl

test-oldest test-newest test-free-threaded: test-%: .venv/ready
	.ci/platforms/linux $*

build-macos: .venv/ready
	.ci/platforms/macos

check-workflow: .venv/ready
	.ci/platforms/workflow

# Some machines set these two, which would hold the peers' BLAS to older kernels.
unexport OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
bench: installed
	$(PIP) install --group bench
	$(PYTEST) benchmarks --benchmark-quiet --benchmark-json=build/benchmarks.json
	DISCRIMINANT_ISA=avx2 OPENBLAS_CORETYPE=Haswell $(PYTEST) benchmarks --benchmark-quiet \
		-k 'batch- and not (NumPy or ONNX or svd)' --benchmark-json=build/benchmarks-avx2.json
	.venv/bin/python benchmarks/report.py build/benchmarks.json build/benchmarks-avx2.json docs

bench-compare: installed
	.venv/bin/python benchmarks/compare.py time '$(REF)'

instructions: installed
	.venv/bin/python benchmarks/compare.py instructions '$(REF)'

clean:
	rm -rf .venv build dist

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install 'pip>=25.1'
	$(PIP) install --group build
	touch $@
