name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update -qq && apt-get install -qq -y ca-certificates git python3
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run linux
      - run: .venv/bin/dxbuild && .venv/bin/dxbuild --config debug
      - uses: actions/upload-artifact@v4
        with:
          name: built-on-linux
          path: build/shaders

  windows:
    needs: linux
    runs-on: windows-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[test]"
      - uses: actions/download-artifact@v4
        with:
          name: built-on-linux
          path: built-on-linux
      - run: python .ci/check_digests.py built-on-linux
      - run: pytest -n auto
