"""The API and the page as one application, and the process that serves it."""
