# The hooks run the project's own pinned tools. `make check` installs them.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types: [python]
      - id: biome
        name: biome check
        entry: node_modules/.bin/biome check --write --error-on-warnings --no-errors-on-unmatched
        language: system
        types_or: [css, javascript]
