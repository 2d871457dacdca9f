# Linters, formatters and scanners, where they rewrite nothing and load no code from the project.
ruff:
  is: helps
  version: -V
  flags: -[qnv] --quiet --no-cache --exclude= --extend-exclude= --line-length= --target-version= --preview --isolated
  reads: version, rule, linter, config
  commands:
    check:
      flags: -e --select= --ignore= --extend-select= --output-format= --statistics --no-fix --diff --show-files
        --show-settings --exit-zero
      writes: --fix --fix-only --unsafe-fixes --add-noqa -o= --output-file=
    format: {needs: --check --diff, does: rewrites files}
  examples: ruff check --select E src; ruff format --check .
  counterexamples: ruff format .
black:
  needs: --check --diff
  does: rewrites files
  flags: -[qvS] -[lt]= --quiet --color --line-length= --target-version= --exclude= --extend-exclude=
  examples: black --check --diff .
  counterexamples: black .
prettier:
  needs: -[cl] --check --list-different
  does: can rewrite files
  flags: -u --ignore-unknown --ignore-path= --log-level= --no-config --no-color --no-error-on-unmatched-pattern
  writes: -w --write --cache
  runs: --plugin= --config=
  operand: (?!false$).*
  examples: prettier --check src
  counterexamples: |
    prettier --check --write src
    prettier --check --plugin ./a.js src
isort:
  needs: -c --check --check-only --diff
  does: rewrites files
  flags: -q --profile= --skip=
  examples: isort --check-only .
  counterexamples: isort .
flake8 pyflakes pycodestyle pydocstyle vulture:
  flags: -[qv] --select= --ignore= --extend-ignore= --exclude= --max-line-length= --max-complexity= --count --statistics
    --show-source --min-confidence=
  examples: flake8 --max-line-length 100 src
  counterexamples: flake8 --output-file a.txt
bandit:
  flags: -[rqli] -[fxst]= --recursive --format= --exclude= --skip=
  examples: bandit -r src -ll
  counterexamples: bandit -r src -o a.txt
tsc:
  is: whole-words
  version: -v
  needs: -noEmit -showConfig -listFilesOnly
  does: writes what it builds
  flags: -p= -project= -pretty -strict -skipLibCheck
  operand: (?!false$|@).*
  examples: tsc --noEmit -p .
  counterexamples: tsc --noEmit false
gofmt goimports gofumpt:
  is: whole-words
  flags: -l -d -e -s -local=
  writes: -w
  examples: gofmt -l .
  counterexamples: gofmt -l -w .
rustfmt:
  needs: --check
  does: rewrites files
  flags: -l --edition=
  examples: rustfmt --check a.rs
  counterexamples: rustfmt a.rs
clang-format:
  is: whole-words
  flags: -n -dry-run -Werror -style= -dump-config
  writes: -i
  operand: (?!@).*
  examples: clang-format --dry-run -Werror a.c
  counterexamples: clang-format -i a.c
shfmt:
  is: whole-words
  flags: -d -l -s -f -i= -ci -bn -sr -ln= -diff -list
  writes: -w -write
  examples: shfmt -d -i 2 a.sh
  counterexamples: shfmt -w a.sh
shellcheck yamllint checkbashisms:
  flags: any
  examples: shellcheck -S warning *.sh
hadolint:
  flags: -[fct]= --format= --config= --ignore= --no-fail --no-color --failure-threshold=
  examples: hadolint Dockerfile
actionlint:
  is: whole-words
  flags: -color -no-color -oneline -verbose -format= -ignore=
  examples: actionlint -oneline
  counterexamples: actionlint -shellcheck ./x
codespell typos:
  flags: -[LSq]= --skip= --ignore-words-list= --count --diff --format=
  writes: -w --write-changes
  examples: codespell docs
  counterexamples: codespell -w docs
biome taplo buf:
  flags: --check --diff --reporter= --against= --path=
  reads: lint, check, ci, breaking, ls-files
  examples: buf lint
  counterexamples: biome check --write .
tflint tfsec:
  flags: -f= --format= --recursive --chdir= --no-color --minimum-severity=
  examples: tfsec --no-color .
  counterexamples: tflint --fix
trivy:
  is: network
  flags: -q -[sf]= --severity= --format= --scanners= --ignore-unfixed --quiet --exit-code=
  reads: image, fs, config, repo, version
  examples: trivy fs --severity HIGH .
  counterexamples: trivy fs -o a.json .
syft grype:
  is: network
  flags: -q --only-fixed
  values: {-o= --output=: '[\w-]+'}
  operands: 1
  operand: (?!login$).*
  examples: syft dir:. -o json
  counterexamples: syft . -o json=a.json
gitleaks:
  flags: -v -s= --verbose --source= --no-git --redact --no-banner
  secrets: detect, git, dir
  examples: gitleaks detect --redact
  counterexamples: gitleaks detect -r a.json
