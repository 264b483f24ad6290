"""The demo, the lessons and the playground."""
