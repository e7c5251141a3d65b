"""Select and simulate, each as plan, run each chunk, merge. Requests and jobs share all three."""
