"""What can be asked for."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from jackfit.api.problems import documented
from jackfit.api.service import Running
from jackfit.schemas.catalogue import Criteria, Families
from jackfit.schemas.simulations import Studies
from jackfit.schemas.studies import STUDIES, study

router = APIRouter(prefix="/v1", tags=["Catalogue"])


@router.get("/families", response_model=Families)
async def list_families(service: Running) -> BaseModel:
    """The distributions that a candidate can have."""
    return await service.listing("families")


@router.get("/criteria", response_model=Criteria)
async def list_criteria(service: Running) -> BaseModel:
    """The scores that can be asked for. Lower is better in all of them."""
    return await service.listing("criteria")


@router.get("/studies")
async def list_studies() -> Studies:
    """The studies of Lee and Babu's poster, as ready requests."""
    return Studies(studies=list(STUDIES.values()))


@router.get("/studies/{name}", responses=documented(404, 422))
async def read_study(name: str) -> dict[str, Any]:
    """One study's request alone, to post to /v1/simulations."""
    return study(name).request
