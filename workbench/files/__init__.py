"""Readers and writers: case files, exports, rubrics and settings."""
