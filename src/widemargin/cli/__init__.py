"""The command: parse, call one function, show."""
