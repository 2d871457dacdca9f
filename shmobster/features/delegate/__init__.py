"""Handing a task to an outside agent."""
