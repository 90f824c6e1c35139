"""Makes and caches a build's environment; starts and supervises its probes."""
