# Builds and tests the wheels and the sdist. It publishes nothing; docs/development.md has that step.
name: Release

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  CIBUILDWHEEL: "cibuildwheel==4.4.*"

jobs:
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pipx run build --sdist
      - name: Run the tests from the unpacked sdist
        run: |
          tar -xzf dist/*.tar.gz -C "$RUNNER_TEMP"
          make -C "$RUNNER_TEMP"/discriminant-*/ test
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  # cibuildwheel stops at the first target that fails, so each target gets a job of its own.
  targets:
    runs-on: ubuntu-24.04
    outputs:
      all: ${{ steps.list.outputs.all }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - id: list
        shell: bash
        run: |
          list() {
            pipx run "$CIBUILDWHEEL" --print-build-identifiers --platform "$1" --archs "$2" |
              jq -R --arg os "$3" '{target: ., os: $os}'
          }
          all=$({
            list linux x86_64 ubuntu-24.04
            list linux aarch64 ubuntu-24.04-arm
            list windows AMD64 windows-2025
            list macos arm64 macos-15
            list macos x86_64 macos-15-intel
          } | jq -sc .)
          echo "all=$all" >> "$GITHUB_OUTPUT"

  wheels:
    needs: targets
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.targets.outputs.all) }}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install "${{ env.CIBUILDWHEEL }}"
      - run: python -m cibuildwheel --only ${{ matrix.target }} --output-dir dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.target }}
          path: dist/*.whl
          if-no-files-found: error
