name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", command: .ci/run }
          - { python: "3.13", command: .ci/run }
          - { python: "3.11", command: pip install uv && make test-oldest }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: weights-${{ hashFiles('sdpimage/cnn/_backbones.py') }}
      - run: ${{ matrix.command }}
