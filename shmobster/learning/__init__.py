"""Skills, memory and delegation. None of them lets anything run that would otherwise wait."""
