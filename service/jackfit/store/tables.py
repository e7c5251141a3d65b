"""The stored format. A change here needs a migration. Times are seconds since 1970."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
)

metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(64), nullable=False),
    Column("kind", String(16), nullable=False),
    Column("status", String(16), nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("error", Text),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("idempotency_key", String(255)),
    Column("digest", String(64), nullable=False),  # of the request
    Column("lease", String(32)),  # the token of the runner's claim
    Column("leased_until", Double, nullable=False),
    Column("build", String(64)),  # of the code that made the saved chunks
    Column("dataset_id", String(32)),
    Column("size", BigInteger, nullable=False),  # in bytes
    Index("jobs_by_owner", "owner", "id"),
    Index("jobs_by_status", "status"),
    Index("jobs_by_key", "owner", "idempotency_key", unique=True),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", String(64), nullable=False),
    Column("name", String(255)),
    Column("contents", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("size", BigInteger, nullable=False),  # in bytes
    Index("datasets_by_owner", "owner", "id"),
)

# Every large value, in pieces, so that none is ever whole in the server's memory.
parts = Table(
    "parts",
    metadata,
    Column("holder", String(32), primary_key=True),
    Column("name", String(32), primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
