"""The model's side: what it is told, the tools it has, and the loop."""
