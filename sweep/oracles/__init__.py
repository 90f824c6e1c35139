"""Draws a case's inputs, works out what its results should be and how near they must come, and checks them.

Nothing here starts MXNet. An oracle that needs results of the build is handed a function that runs it.
"""
