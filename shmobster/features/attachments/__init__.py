"""The files that people attach, kept where the thread's commands can read them."""
