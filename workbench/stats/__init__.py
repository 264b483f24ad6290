"""Pure functions on numbers. docs/methods.md explains each choice."""
