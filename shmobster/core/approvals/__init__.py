"""Everything that may need a person is an action, and every action has this one life cycle, card and ledger."""
