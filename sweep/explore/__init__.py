"""Generated graphs: what they are made of, how they are drawn, and how a failing one is made small."""
