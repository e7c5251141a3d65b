"""Thin HTTP routes, errors and limits."""
