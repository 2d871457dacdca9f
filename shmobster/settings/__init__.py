"""A home's config and channel policies: their shapes, how they are read, and how edits go live."""
