# yaml-language-server: $schema=../../config/channel.schema.json
# One repository: the bot edits and tests freely, and a person signs what leaves.
# To use it, put your own values in a copy, and move that up one folder.
id: C034GHIJKL
cwd: ~/src/payments
exclude: [.env]
github_repos: [acme/payments]
credentials:
  GH_TOKEN: ${PAYMENTS_GH_TOKEN}

# Together these let the model run code of its own here with no card, though without credentials.
allow: ["pytest *"]
allow_edits: ["src/**", "tests/**"]

approvers: [U034GHIJKL]
self_approval: false
verify:
  base: main
  suite: pytest -q
