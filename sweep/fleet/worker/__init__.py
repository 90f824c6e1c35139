"""Holds the Ray tasks that run on a node. They import the rest of sweep late, since a node may lack its packages."""
