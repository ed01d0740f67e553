# For a project that configures [tool.torchbindgen] and commits its specs.
# Copy it to .github/workflows/, and list torch and torchbindgen in requirements.txt.
name: Bindings

on: [push, pull_request]

permissions:
  contents: read

jobs:
  bindings:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -r requirements.txt
      # These two leave the committed specs alone, so that the check can find them stale.
      - run: regenerate-bindings generate && regenerate-bindings build
      - run: regenerate-bindings check
      - run: regenerate-bindings wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl
