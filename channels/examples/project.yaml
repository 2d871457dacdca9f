# yaml-language-server: $schema=../../config/channel.schema.json
# One repository: the bot edits and tests in a draft, and a person approves the diff.
# To use it, put your own values in a copy, and move that up one folder.
id: C034GHIJKL
cwd: ~/src/payments
exclude: [.env]
github_repos: [acme/payments]
credentials:
  GH_TOKEN: ${PAYMENTS_GH_TOKEN}

# Each thread works in a private draft, which starts with what `setup` installs.
mode: draft
setup: python3 -m venv .venv && .venv/bin/pip install -e . pytest

approvers: [U034GHIJKL]
self_approval: false
verify:
  base: main
  suite: .venv/bin/pytest -q
