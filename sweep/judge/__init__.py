"""Takes a point through its inputs, the probe and its oracles to confirmed verdicts."""
