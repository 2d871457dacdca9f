# yaml-language-server: $schema=../../config/channel.schema.json
# A playground: anything that stays inside the directory runs unasked.
# To use it, put your own values in a copy, and move that up one folder.
id: C056MNOPQR
cwd: ~/scratch
mode: free
timeout: 120
daily_budget: 5
