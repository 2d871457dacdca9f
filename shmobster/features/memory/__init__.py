"""Notes, and the search of earlier threads. Neither lets anything run that would otherwise wait."""
