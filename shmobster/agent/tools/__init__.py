"""The model's tools. None of them approves anything."""
