"""Runs in the Ray driver, where it prepares the nodes, submits batches as tasks, and retries what is lost."""
