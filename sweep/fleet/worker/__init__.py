"""What runs on a node, as Ray tasks. It imports the rest of sweep late, since a node may lack its dependencies."""
