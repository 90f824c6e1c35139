"""The classes that write a program's source. Each mode picks one of them, or derives its own from one."""
