"""Writing rubrics, and trying them on labelled cases."""
