"""Holds the helpers of rendered programs and queries. They run in the build, and `sweep` never imports them.

`framework/library.py` copies their text: all of it into a probe, and what a program needs into its script. So they
share one namespace, suit Python 3.7, use no import under another name, and are written to be read in a bug report.
"""
