"""A made-up university, loaded through the real importers."""
