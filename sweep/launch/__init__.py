"""Carries out a run from start to end: it takes specs, builds and a cluster, and leaves a run folder."""
