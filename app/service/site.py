"""The pages."""

from fastapi import APIRouter, Request, Response

router = APIRouter()


def error_page(request: Request, status: int, error: str, remedy: str | None) -> Response:
    return Response(f"{error}\n{remedy or ''}", status, media_type="text/plain")
