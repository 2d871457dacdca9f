"""Keeps the records sound: checks the store, anchors the ledger, backs up and restores."""
