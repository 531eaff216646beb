# The hooks run the programs that scripts/test has installed, so their versions are CI's.
# Turn them on with: build/venv/bin/pre-commit install
repos:
  - repo: local
    hooks:
      - id: clang-format
        name: clang-format
        language: unsupported
        entry: clang-format-22 -i
        files: \.(c|cpp|h)$
      - id: ruff-check
        name: ruff check
        language: unsupported
        entry: build/venv/bin/ruff check --fix --force-exclude
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        language: unsupported
        entry: build/venv/bin/ruff format --force-exclude
        types_or: [python, pyi, markdown]
      - id: mypy
        name: mypy
        language: unsupported
        entry: build/venv/bin/python -m mypy
        types_or: [python, pyi]
        pass_filenames: false
      - id: reference
        name: the generated references, from the last build
        language: unsupported
        entry: build/venv/bin/python utils/write_reference.py --check
        files: \.td$|^docs/(ops|passes)\.md$|^utils/
        pass_filenames: false
