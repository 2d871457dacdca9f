"""What is known about each program: the data in `programs/`, and the code that applies it."""
