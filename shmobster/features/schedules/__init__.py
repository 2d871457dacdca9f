"""Requests that the bot makes to itself at set times. A schedule gives no authority: its changes wait."""
