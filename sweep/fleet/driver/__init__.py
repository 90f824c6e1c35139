"""What runs in the Ray driver: it prepares the nodes, submits batches as tasks, and retries what is lost."""
