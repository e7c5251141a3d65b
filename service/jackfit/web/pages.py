"""Every route of the page."""

from fastapi import APIRouter

from jackfit.web import files, lists, predictions, results, selections, signing_in, studies

router = APIRouter(include_in_schema=False)
for _module in (lists, signing_in, files, selections, studies, results, predictions):
    router.include_router(_module.router)
