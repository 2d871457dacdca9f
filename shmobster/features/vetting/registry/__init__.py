"""Asks registries and the services around them."""
