"""The parts that every feature stands on: events, turns, tools, verbs and approvals."""
