name: scheduled
on:
  schedule:
    - cron: "0 3 * * 6"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  files:
    runs-on: ubuntu-24.04
    outputs:
      files: ${{ steps.list.outputs.files }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "files=$(jq -cn '$ARGS.positional' --args tests/scheduled/test_*.py)" >>"$GITHUB_OUTPUT"
  # A job for each file, since a hosted one ends after six hours.
  test:
    needs: files
    strategy:
      fail-fast: false
      matrix:
        file: ${{ fromJSON(needs.files.outputs.files) }}
    runs-on: ubuntu-24.04
    env:
      NPUPORT_TEST_CHECKOUTS: ${{ github.workspace }}/build/checkouts
      PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_INDEX }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.8
            3.12
            3.11
      - name: Allow user namespaces, which Ubuntu restricts
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: scripts/build
      - run: .venv/bin/pip install --quiet --group scheduled
      - run: .venv/bin/python -m tools.clone "$NPUPORT_TEST_CHECKOUTS"
      - if: endsWith(matrix.file, 'test_python38.py')
        run: |
          python3.8 -m venv build/python38
          build/python38/bin/pip install --quiet torch numpy
          echo "NPUPORT_TEST_PYTHON38=$PWD/build/python38/bin/python" >>"$GITHUB_ENV"
      - if: endsWith(matrix.file, 'test_sanitizers.py')
        run: |
          sudo apt-get install -y -qq clang-19 libclang-rt-19-dev
          echo /usr/lib/llvm-19/bin >>"$GITHUB_PATH"
          .venv/bin/pip install --quiet --group fuzz
      - run: scripts/test --no-build "$FILE" --numprocesses 0
        env:
          FILE: ${{ matrix.file }}
