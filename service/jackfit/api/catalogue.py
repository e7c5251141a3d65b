"""What can be asked for."""

from fastapi import APIRouter
from pydantic import BaseModel

from jackfit.api.service import Running
from jackfit.schemas.catalogue import Criteria, Families
from jackfit.workers import tasks

router = APIRouter(tags=["Catalogue"])


@router.get("/families", response_model=Families)
async def list_families(service: Running) -> BaseModel:
    """The distributions that a candidate can have."""
    return await service.pool.run(tasks.catalogue, "families")


@router.get("/criteria", response_model=Criteria)
async def list_criteria(service: Running) -> BaseModel:
    """The scores that can be asked for. Lower is better in all of them."""
    return await service.pool.run(tasks.catalogue, "criteria")
