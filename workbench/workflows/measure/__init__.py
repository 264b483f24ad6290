"""Figures about a judge or a run. Working them out changes nothing."""
