# yaml-language-server: $schema=../config/channel.schema.json
# The channel that `shmobster chat` uses. A relative path starts at the home.
id: terminal
cwd: workspace
