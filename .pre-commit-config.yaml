repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
      - id: test
        name: tests and the manual
        entry: make test docs
        language: system
        pass_filenames: false
        always_run: true
        stages: [pre-push]
default_stages: [pre-commit]
default_install_hook_types: [pre-commit, pre-push]
