"""The `sevens` command: parse, call, print."""
