"""Job chunks on a Dask cluster. Planning and merging stay on this machine."""

import logging
import pickle
from contextlib import suppress
from typing import Any

import anyio
from anyio.to_thread import run_sync as in_thread

from jackfit.errors import InvalidInput, Unavailable, WorkerFailed
from jackfit.settings import Settings
from jackfit.workers.build import build
from jackfit.workers.parcels import Parcel, content
from jackfit.workers.pool import opened_result
from jackfit.workers.process import guarded

logger = logging.getLogger("jackfit")
_CONNECT_SECONDS = 3


def _run(expected_build: str, plan: bytes, chunk: int) -> bytes:
    if build() != expected_build:
        raise WorkerFailed("A Dask worker has another version of jackfit than this server.")
    return pickle.dumps(pickle.loads(plan).run(chunk), pickle.HIGHEST_PROTOCOL)


class Cluster:
    def __init__(self, settings: Settings):
        try:
            import distributed
        except ImportError:
            raise InvalidInput(
                "JACKFIT_DASK_SCHEDULER needs the extra: pip install '.[dask]'."
            ) from None
        self._dask: Any = distributed
        self._settings, self._client = settings, None
        self._connecting = anyio.Lock()

    @property
    def is_connected(self) -> bool:
        client: Any = self._client
        return client is not None and client.status == "running"

    async def connected(self) -> Any:
        """Once it has lost its scheduler, a client is of no more use."""
        async with self._connecting:
            if not self.is_connected:
                await self.close()
                own, security = self._settings, None
                if own.dask_ca_file:
                    security = self._dask.Security(
                        tls_ca_file=str(own.dask_ca_file),
                        tls_client_cert=str(own.dask_cert_file),
                        tls_client_key=own.dask_key_file and str(own.dask_key_file),
                        require_encryption=True,
                    )
                try:
                    self._client = await self._dask.Client(
                        own.dask_scheduler,
                        security=security,
                        timeout=_CONNECT_SECONDS,
                        asynchronous=True,
                        set_as_default=False,
                    )
                except (OSError, TimeoutError) as error:
                    logger.warning("The Dask scheduler is unavailable: %s", error)
                    raise Unavailable("The Dask scheduler is unavailable.") from None
            return self._client

    async def close(self) -> None:
        client: Any = self._client
        self._client = None
        if client is not None:
            with anyio.move_on_after(1, shield=True), suppress(Exception):
                await client.close()

    async def threads(self) -> int:
        client = await self.connected()
        with suppress(OSError), anyio.move_on_after(_CONNECT_SECONDS):
            if count := sum((await client.nthreads()).values()):
                return int(count)
        raise Unavailable("The Dask cluster has no workers.")

    async def run(self, plan: Parcel, chunk: int, seconds: float) -> bytes:
        client, body = await self.connected(), await in_thread(content, plan)
        try:
            future = client.submit(guarded, _run, build(), body, chunk, pure=False)
            try:
                # A frozen worker would hold its chunk for minutes before the scheduler noticed.
                with anyio.fail_after(30 + 100 * seconds):
                    result = await future
            finally:
                future.release()
        except (self._dask.KilledWorker, TimeoutError):
            await self.threads()  # with no workers at all, the chunk is not to blame
            raise WorkerFailed("A Dask worker died, or did not answer in time.") from None
        except Exception as error:
            logger.warning("A chunk did not come back from Dask: %s", type(error).__name__)
            raise Unavailable("The Dask scheduler is unavailable.") from None
        finished: bytes = opened_result(result)
        return finished
