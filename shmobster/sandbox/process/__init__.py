"""Starting, bounding and ending the processes of one command."""
