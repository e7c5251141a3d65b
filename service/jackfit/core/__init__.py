"""The statistics: numpy and scipy, with no HTTP, schemas or storage."""
