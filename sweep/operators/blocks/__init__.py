"""Holds the records of Gluon's layers, losses and recurrent cells, written from their documentation.

A block's record writes down the graph that the block should compute, out of the operators' records and small formulas.
Nothing in it comes from the build under test, so it can see a fault in Gluon's own Python.
"""
