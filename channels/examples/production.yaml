# yaml-language-server: $schema=../../config/channel.schema.json
# Locked down: people look at production from here, and change nothing.
# To use it, put your own values in a copy, and move that up one folder.
id: C012ABCDEF
cwd: ~/src/runbooks
mode: read-only
mounts: [/var/log/payments]
hosts: [status.example.com, "db.internal.example.com:5432"]

# The gate decides what is a read, but only the credential's own rights bind a remote system. Use read-only ones.
aws_profile: production-readonly
credentials:
  PGPASSWORD:
    value: ${PRODUCTION_READONLY_DB}
    programs: [psql]

timeout: 60
daily_budget: 20
