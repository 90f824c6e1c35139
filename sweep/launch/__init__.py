"""One run from start to end: specs, builds and a fleet in, a run folder out."""
