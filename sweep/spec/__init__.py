"""YAML to a validated spec, and its lazy expansion into points and cases."""
