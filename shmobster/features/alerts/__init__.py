"""A post by a listed app starts a turn in its thread, in which only reads run."""
