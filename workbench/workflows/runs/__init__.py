"""Making a run, judging it, summing it up, and tidying up."""
