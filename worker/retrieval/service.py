"""The retrieval service: in-process retrieval behind HTTP."""

import hmac
import logging
import re
import signal
import socket
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

import msgspec
import uvicorn
from rdkit import Chem, rdBase
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from shared.chemistry.standardize import MAX_ATOMS, MAX_STRUCTURE_CHARACTERS
from shared.errors import InputError, ServiceError
from shared.store.database import Database
from worker.retrieval.sources import EvidenceRequest, InProcessRetrieval

log = logging.getLogger(__name__)

LARGEST_REQUEST = 16 * 2**20  # bytes
_DIGEST = re.compile(r"[0-9a-f]+")
_PRINTABLE = re.compile(rf"[!-~]{{1,{MAX_STRUCTURE_CHARACTERS}}}")


def serve(database: Database, listener: socket.socket, token: str | None) -> None:
    rdBase.DisableLog("rdApp.*")  # it would quote structures
    service = _Service(database, token)
    routes = [Route("/evidence", service.evidence, methods=["POST"]), Route("/health", service.health)]
    config = uvicorn.Config(
        Starlette(routes=routes), log_config=None, access_log=False, server_header=False, lifespan="off"
    )
    log.info("Retrieval is listening on %s, port %d.", *listener.getsockname()[:2])
    # Uvicorn raises the signal again once it has stopped, and the process pool must still be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


class _Service:
    def __init__(self, database: Database, token: str | None) -> None:
        self._database, self._token = database, token
        self._retrieval = InProcessRetrieval(database)

    def health(self, request: Request) -> Response:
        """Needs no token, but checks one that is sent."""
        if "authorization" in request.headers:
            self._check_token(request)
        try:
            with self._database.reading() as connection:
                connection.exec_driver_sql("SELECT 1")
        except ServiceError as error:
            raise _unavailable(error) from None
        return PlainTextResponse("ok")

    async def evidence(self, request: Request) -> Response:
        self._check_token(request)
        answer = await run_in_threadpool(self._answer, await _read_body(request))
        return Response(answer, media_type="application/json")

    def _check_token(self, request: Request) -> None:
        given = request.headers.get("authorization", "").encode()
        if self._token and not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            raise HTTPException(
                401, "Send SOCRATES_RETRIEVAL_TOKEN as a bearer token.", {"WWW-Authenticate": "Bearer"}
            )

    def _answer(self, body: bytearray) -> bytes:
        try:
            wanted = msgspec.json.decode(body, type=EvidenceRequest)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise HTTPException(400, f"This is not an evidence request: {error}") from None
        if not _DIGEST.fullmatch(wanted.snapshot):
            raise HTTPException(400, "`snapshot` must be a snapshot's hexadecimal digest.")
        for position, query in enumerate(wanted.queries):
            if not all(map(_is_molecule, query)):
                raise HTTPException(400, f"queries[{position}] is not SMILES of up to {MAX_ATOMS} atoms.")
        try:
            found = self._retrieval.retrieve(wanted.snapshot, wanted.hidden_families, wanted.queries)
        except InputError:
            raise HTTPException(404, "This service's database has no such snapshot.") from None
        except (ServiceError, BrokenProcessPool) as error:
            raise _unavailable(error) from None
        return msgspec.json.encode(found)


async def _read_body(request: Request) -> bytearray:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > LARGEST_REQUEST:
                raise HTTPException(413, f"A request may hold {LARGEST_REQUEST:,} bytes. Send fewer queries.")
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut off.") from None
    return body


def _is_molecule(smiles: str) -> bool:
    molecule = Chem.MolFromSmiles(smiles, sanitize=False) if _PRINTABLE.fullmatch(smiles) else None
    if molecule is None or molecule.GetNumHeavyAtoms() > MAX_ATOMS:
        return False
    return not Chem.SanitizeMol(molecule, Chem.SanitizeFlags.SANITIZE_PROPERTIES, catchErrors=True)


def _unavailable(error: Exception) -> HTTPException:
    log.warning("%s", error)
    return HTTPException(503, "Retrieval is not possible just now. The service's log says why.")
