"""Groups failing cases into defects, each with the condition under which it shows."""
