"""The decisions: freezing a judge, re-checking it, and the gate."""
