"""The routes under /api/v1."""

from fastapi import APIRouter
from pydantic import BaseModel

from hullsong.archive import Archive
from hullsong.webui.access import Access
from hullsong.webui.api import clips, detectors, library, live, noise, searching, sites
from hullsong.webui.phrases import API_PREFIX


class Refusal(BaseModel):
    detail: str


def make_router(archive: Archive, access: Access) -> APIRouter:
    causes = {400: "Cannot be done", 401: "No token", 403: "Not allowed", 404: "Not there"}
    router = APIRouter(
        prefix=API_PREFIX,
        responses={code: {"model": Refusal, "description": why} for code, why in causes.items()},
    )
    searching.add_routes(router, archive)
    clips.add_routes(router, archive)
    detectors.add_routes(router, archive)
    library.add_routes(router, archive, access)
    live.add_routes(router, archive)
    noise.add_routes(router, archive)
    sites.add_routes(router, archive)
    return router
