# yaml-language-server: $schema=../config/channel.schema.json
# The channel that `shmobster chat` uses. A relative path starts at the home.
id: terminal
cwd: workspace
# Changes run in a private draft, and `apply` opens a card with their diff. With `gated`, each change gets a card.
mode: draft
