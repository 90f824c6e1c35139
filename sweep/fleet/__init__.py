"""The only importer of Ray: pools, placement, batching and retries."""
