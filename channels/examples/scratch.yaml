# yaml-language-server: $schema=../../config/channel.schema.json
# A playground: anything that stays inside the directory runs unasked. Copy it up one folder to use it.
id: C056MNOPQR
cwd: ~/scratch
mode: free
timeout: 120
daily_budget: 5
