"""Prompts, replies, checks, judges and apps. Nothing here knows about files or the database."""
