"""JSON and files into typed columns."""
