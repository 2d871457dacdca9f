# yaml-language-server: $schema=../../config/channel.schema.json
# Locked down: people look at production from here, and change nothing.
# To use it, put your own values in a copy, and move that up one folder.
id: C012ABCDEF
cwd: ~/src/runbooks
mode: read-only
mounts: [/var/log/payments]
# A name on a private network also needs the range that its address is in.
hosts: [status.example.com, "db.internal.example.com:5432", "10.0.0.0/16:5432"]

# A read sends only reading requests, in read-only sessions. Back that with credentials that can only read.
aws_profile: production-readonly
credentials:
  PGPASSWORD:
    value: ${PRODUCTION_READONLY_DB}
    programs: [psql]

timeout: 60
daily_budget: 20
