"""The body of a task: takes a point through inputs, probe and oracle to its verdicts."""
