"""The vocabulary. What users write is validated by pydantic; what exists once a case is a plain record."""
