"""Labels: which of them are evidence, how they are given, and what a rater may see."""
