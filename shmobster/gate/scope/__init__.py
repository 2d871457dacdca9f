"""Works out what a command would reach, and whether the channel's policy covers it."""
