"""A refusal in the middle of one of allauth's flows, as a page or in the form of its headless API."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from tenancy.errors import Refusal


def is_headless(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


def refusal_answer(request: HttpRequest, title: str, refusal: Refusal, **context: Any) -> HttpResponse:
    if is_headless(request):
        errors = [{"code": refusal.code, "message": refusal.detail}]
        return JsonResponse({"status": refusal.status, "errors": errors}, status=refusal.status)
    context |= {"title": title, "detail": refusal.detail}
    return render(request, "account/refused.html", context, status=refusal.status)
