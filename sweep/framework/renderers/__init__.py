"""The classes that write the Python source that runs a case. Each mode picks one of them, or derives its own."""
