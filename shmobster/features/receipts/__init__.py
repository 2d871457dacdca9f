"""The agent proposes, a verifier proves, a person countersigns."""
