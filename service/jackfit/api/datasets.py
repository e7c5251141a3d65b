"""/v1/datasets."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from jackfit.api import bodies
from jackfit.api.caller import Calling
from jackfit.api.jobs import After, Limit
from jackfit.api.problems import documented
from jackfit.schemas.datasets import Dataset, Datasets, ReadOptions

router = APIRouter(prefix="/v1/datasets", tags=["Datasets"], responses=documented(404, 422, 503))
_FILE = {"type": "string", "format": "binary"}
_CONTENT = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _FILE},
}


class UploadQuery(ReadOptions):
    name: str | None = None
    """A label for lists. By default, the file's name in a form."""


@router.post(
    "",
    status_code=201,
    responses=documented(408, 413, 415, 504, 507),
    openapi_extra={"requestBody": {"required": True, "content": _CONTENT}},
)
async def upload_dataset(
    request: Request, response: Response, caller: Calling, query: Annotated[UploadQuery, Query()]
) -> Dataset:
    """Upload CSV, TSV, xlsx, Parquet or JSON once, and use it in many selections."""
    options = ReadOptions(**query.model_dump(exclude={"name"}))
    async with bodies.received(request, caller.service) as (body, spool):
        dataset = await caller.upload(
            body, request.headers.get("content-type", ""), options, query.name, spool
        )
    response.headers["Location"] = f"{request.scope['root_path']}/v1/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(caller: Calling, limit: Limit = 100, after: After = None) -> Datasets:
    """Datasets are kept until they are deleted."""
    return caller.datasets.page(limit, after)


@router.get("/{dataset_id}")
def read_dataset(dataset_id: str, caller: Calling) -> Dataset:
    """Its columns and first rows, as they were read."""
    return caller.datasets.get(dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, caller: Calling) -> None:
    """A job that already uses it still finishes."""
    caller.datasets.delete(dataset_id)
