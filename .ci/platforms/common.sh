# shellcheck shell=bash
# What the scripts of this folder share. They are run by make, which has prepared .venv/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
root=$PWD
tools=$root/build/tools
export PATH=$root/.venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1 PIP_ROOT_USER_ACTION=ignore
unset PYTHONDONTWRITEBYTECODE
site=$(python -c 'import site; print(site.getsitepackages()[0])')

# conda_packages FOLDER ARGUMENT...: packages of conda-forge, unless that request was met before.
conda_packages() {
  [[ $(cat "$1/request" 2>/dev/null) != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This target takes its tools from conda-forge; put micromamba on the path." >&2
    exit 1
  fi
  rm -rf "$1"
  micromamba create --quiet --yes --override-channels -c conda-forge --prefix "$@"
  echo "$*" >"$1/request"
}

# zig_toolchain TARGET SYSTEM PROCESSOR: prints the path of a CMake toolchain file.
zig_toolchain() {
  local folder=$tools/zig-$1 tool
  python -m pip install --group zig >&2
  mkdir -p "$folder"
  # Zig adds debugging data unasked, leaves 512-bit vectors out of AVX-512, and makes no bundles.
  for tool in "cc -g0 -target $1" "c++ -g0 -target $1" ar ranlib; do
    cat >"$folder/${tool%% *}" <<END
#!/bin/sh
case "\$*" in *-mavx512f*) set -- "\$@" -mevex512 ;; *" -bundle "*) set -- "\$@" -shared ;; esac
exec "$site/ziglang/zig" $tool "\$@"
END
    chmod +x "$folder/${tool%% *}"
  done
  echo "set(CMAKE_SYSTEM_NAME $2)
set(CMAKE_SYSTEM_PROCESSOR $3)
set(CMAKE_C_COMPILER \"$folder/cc\")
set(CMAKE_CXX_COMPILER \"$folder/c++\")
set(CMAKE_AR \"$folder/ar\")
set(CMAKE_RANLIB \"$folder/ranlib\")" >"$folder/toolchain.cmake"
  echo "$folder/toolchain.cmake"
}

# build_wheel NAME [DEFINITION...]: the wheel and the C++ tests, in build/NAME. Sets $wheel.
build_wheel() {
  local folder=$root/build/$1 definitions=(DISCRIMINANT_TESTS=ON "${@:2}")
  rm -rf "$folder/wheel"
  python -m pip wheel . --no-deps --no-build-isolation --wheel-dir "$folder/wheel" \
    -Cbuild-dir="$folder" "${definitions[@]/#/-Ccmake.define.}"
  wheel=$(echo "$folder"/wheel/*.whl)
}

# cross_wheel NAME ABI PLATFORM SUFFIX HEADERS [DEFINITION...]: the same for another Python.
cross_wheel() {
  python -m pip install --group wheel
  SETUPTOOLS_EXT_SUFFIX=$4 build_wheel "$1" PYBIND11_USE_CROSSCOMPILING=ON \
    Python_INCLUDE_DIR="$5" "${@:6}"
  python -m wheel tags --remove --python-tag "${2%t}" --abi-tag "$2" --platform-tag "$3" "$wheel"
  wheel=$(echo "$root/build/$1"/wheel/*.whl)
}

# install_packages FOLDER PYTHON_VERSION PLATFORM REQUIREMENT...: for a Python that pip is not run by.
install_packages() {
  python -m pip install --upgrade --no-compile --only-binary :all: --target "$1" \
    --python-version "$2" --platform "$3" "${@:4}"
}

cpp_tests() { ctest --test-dir "build/$1" --no-tests=error --output-on-failure -j 2; }

# check_examples FOLDER [RUNNER SUFFIX]: the C program reads the model that the C++ one saves.
check_examples() (
  cd "$1"
  ${2:-} ./adapt"${3:-}" model.dsc
  [[ $(${2:-} ./classify"${3:-}" model.dsc 14 0) == grip* ]]
)

# python_tests LACKING PYTHON...: the narrower kernels, and then every test.
python_tests() {
  local pytest=("${@:2}" -m pytest -q -p no:cacheprovider --lacking="$1") isa marked
  mapfile -t marked < <(grep -rl --include='*.py' mark.kernel tests)
  for isa in baseline avx2; do
    DISCRIMINANT_ISA=$isa "${pytest[@]}" -n 2 -m kernel "${marked[@]}"
  done
  "${pytest[@]}" -n 2
}
