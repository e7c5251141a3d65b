"""Requests and answers, shared by the server and the client."""
