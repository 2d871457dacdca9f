"""Tools that read, write, edit and upload files."""
