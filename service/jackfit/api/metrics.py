"""What /metrics reports."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Counter("jackfit_requests", "Requests answered.", ["method", "route", "status"])
SECONDS = Histogram(
    "jackfit_request_seconds",
    "Time to answer.",
    ["route"],
    buckets=(0.005, 0.02, 0.05, 0.2, 1, 5, 20, 60),
)
IN_FLIGHT = Gauge("jackfit_requests_in_flight", "Requests being answered.")
TASKS = Gauge("jackfit_tasks", "Steps of requests, by lane.", ["lane", "state"])
JOBS = Gauge("jackfit_jobs", "Jobs in the store.", ["status"])
