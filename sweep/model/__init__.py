"""The values that the other packages pass to each other. It imports nothing of ours, and nothing heavy."""
