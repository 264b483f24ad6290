"""Cases, labels and verdicts on their way into and out of a project."""
