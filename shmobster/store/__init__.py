"""SQLite: the ledger, and what must survive a restart."""
