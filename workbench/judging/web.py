"""Posting cases to an app's URL."""

from functools import cached_property
from typing import Any

import httpx2

from workbench.judging.completions import Problem
from workbench.judging.keys import read_key
from workbench.judging.network import client_options, connection_problem
from workbench.judging.transport import Exchange, Persistence, read_body
from workbench.judging.user_code import CallFailed
from workbench.model.config import Service
from workbench.model.judgment import Error

TURNED_DOWN = (400, 422, 500)  # by an app that is there, and is given nothing to work with


class AppProblem(Problem):
    @property
    def words(self) -> str:
        """An app's errors may quote the case, or speak of its own users' credit."""
        return "" if self.status in (400, 404, 422) else super().words


class WebService:
    def __init__(self, service: Service, url: str) -> None:
        self._url, self._headers = url, {}
        if service.key_env:
            self._headers = {"Authorization": f"Bearer {read_key(service.key_env)}"}
        self.persistence = Persistence(
            service,
            url,
            canary=lambda: Exchange(self._post_nothing),
            key_remedy=f"Check {service.key_env}.",
            path_remedy="Check the URL; it has to take a POST.",
        )

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        options = client_options(self._url)
        return httpx2.AsyncClient(
            headers=self._headers, timeout=None, limits=httpx2.Limits(), **options
        )

    async def post(self, fields: dict[str, Any]) -> str:
        """The body of the app's response."""

        async def attempt() -> str:
            try:
                return await self._post(fields)
            except Problem as problem:
                # It is the app's own crash on this case. Asking again would hide it.
                if problem.status == 500:
                    raise CallFailed(Error.CRASH, problem.message) from None
                raise

        return await self.persistence.call(Exchange(attempt))

    async def _post_nothing(self) -> None:
        """An empty object shows whether the app is there, and gives it nothing to act on."""
        try:
            await self._post({})
        except Problem as problem:
            if problem.status not in TURNED_DOWN:
                raise

    async def _post(self, fields: dict[str, Any]) -> str:
        request = self._client.build_request("POST", self._url, json=fields)
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            raise connection_problem(error, self._url) from None
        body = (await read_body(response)).decode(response.encoding or "utf-8", errors="replace")
        if not response.is_success:
            raise AppProblem(response.status_code, body, dict(response.headers))
        return body

    async def close(self) -> None:
        if "_client" in self.__dict__:
            await self.__dict__.pop("_client").aclose()
