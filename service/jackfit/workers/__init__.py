"""Where chunks run. The server itself does no statistics, and so is never held up by any."""
