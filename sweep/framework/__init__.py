"""All that knows MXNet's API. It writes the Python source that drives MXNet, and reads what MXNet says back."""
