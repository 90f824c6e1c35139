"""What is done with a graph, whatever subject it came from: parsing, inferring shapes, cutting and reducing."""
