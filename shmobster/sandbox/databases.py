"""Makes a read's database sessions read-only, since no classifier can see what a view or a function does.

SQLite needs nothing here: its files are on read-only mounts.
"""

_PSQLRC, _MYSQL_HOME = "/run/databases/psqlrc", "/run/databases"
# A transaction, and not a setting of the session: PgBouncer refuses one that is given at the start, and would pass one
# that is set later on to its other clients. PgBouncer's own console has no transactions.
_POSTGRESQL = r"""
\if `test :'DBNAME' = pgbouncer && echo off || echo on`
\set was_quiet :QUIET
\set was_echo :ECHO
\set QUIET on
\set ECHO none
BEGIN READ ONLY;
\set ON_ERROR_ROLLBACK on
\set QUIET :was_quiet
\set ECHO :was_echo
\endif
"""
_MYSQL = '[mysql]\ninit-command="SET SESSION TRANSACTION READ ONLY"\n'

READ_ONLY_ENV = {"PSQLRC": _PSQLRC, "MYSQL_HOME": _MYSQL_HOME, "MARIADB_HOME": _MYSQL_HOME}
READ_ONLY_FILES = {_PSQLRC: _POSTGRESQL.lstrip().encode(), f"{_MYSQL_HOME}/my.cnf": _MYSQL.encode()}
