"""Chroma as a server. The homes of one store share a collection, which holds its own cursor."""

from __future__ import annotations

import hashlib
import json
import platform
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from urllib.parse import urlsplit

from palace_core import InvalidInputError, Palace, PalaceError, UnavailableError
from palace_core.plugin import (
    START,
    Batch,
    Cursor,
    Index,
    Nominations,
    Question,
    Site,
    Vectors,
    boundary,
    make_private_folder,
    remove_folder,
    time_left,
    write_atomically,
)
from palace_providers.indexes.chroma import NAME, SERVERS, ServerSettings
from palace_providers.indexes.chroma.collection import Client, Passages

_COOLDOWN = 30
"""Seconds for which a server that kept us waiting is not asked, so that recall stays quick."""
_PAGE = 100


class Server:
    """The connection to one Chroma server, whose failures become `UnavailableError`."""

    def __init__(self, url: str, settings: ServerSettings) -> None:
        self.url = _checked(url)
        self._settings = settings
        self._client: Client | None = None
        self._cooldown_ends = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def client(self) -> Iterator[Client]:
        if time.monotonic() < self._cooldown_ends:
            raise self._unusable("it did not answer in time")
        client, seconds = self._connected(), time_left(self._settings.timeout)
        client.api._session.timeout = max(seconds, 0.01)  # Chroma has no setting for this
        with boundary() as fault:
            yield client
        if isinstance(fault.error, PalaceError):
            raise fault.error
        if fault:
            from httpx import TimeoutException

            if not isinstance(fault.error, TimeoutException):
                raise self._unusable(" ".join(str(fault).split())[:300])
            if seconds == self._settings.timeout:
                self._cooldown_ends = time.monotonic() + _COOLDOWN
            raise self._unusable("it did not answer in time")

    def drop(self, prefix: str) -> None:
        """Delete every collection whose name begins so."""
        self._cooldown_ends = 0
        with self.client() as client:
            from chromadb.errors import NotFoundError

            names: list[str] = []
            while page := client.api.list_collections(limit=_PAGE, offset=len(names)):
                names += (each.name for each in page)
            for name in names:
                if name.startswith(prefix):
                    with suppress(NotFoundError):
                        client.api.delete_collection(name)

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()
            client.api._session.close()

    def _connected(self) -> Client:
        with self._lock:
            if self._client is None:
                token = self._settings.token
                self._client = Client(
                    chroma_api_impl="chromadb.api.fastapi.FastAPI",
                    chroma_server_host=self.url,
                    chroma_server_http_port=0,  # required, though the address holds it
                    chroma_server_headers=({"Authorization": f"Bearer {token}"} if token else None),
                )
            return self._client

    def _unusable(self, cause: str) -> UnavailableError:
        return UnavailableError(f"Cannot use the Chroma server at {self.url}: {cause.rstrip('.')}.")


class ServedChroma(Index):
    """A collection on a Chroma server, named after the store and the model."""

    name = NAME
    reads = "vectors"
    is_shared = True

    def __init__(self, site: Site, vectors: Vectors, url: str, settings: ServerSettings) -> None:
        self._site, self._vectors = site, vectors
        self._server = Server(url, settings)

    def cursor(self) -> Cursor:
        with self._server.client() as client:
            passages = self._find(client)
        return Cursor((passages.records.metadata or {}).get("cursor", START)) if passages else START

    def search(self, question: Question, limit: int, among: Collection[int] | None) -> Nominations:
        with self._server.client() as client:
            if question.vector is None or (passages := self._find(client)) is None:
                return Nominations()
            return Nominations(passages.nearest(question.vector, limit, among))

    def apply(self, batch: Batch) -> None:
        with self._server.client() as client:
            passages = self._find(client) or self._begin(client, batch)
            passages.follow(batch, self._vectors)
            passages.records.modify(metadata={"cursor": batch.cursor})

    def serials(self) -> set[int]:
        with self._server.client() as client:
            passages = self._find(client)
            return passages.serials() if passages else set()

    def reset(self) -> None:
        remove_folder(self._site.folder / self.name)  # from a time when it was embedded
        if prefix := self._prefix():
            self._server.drop(prefix)

    def close(self) -> None:
        self._server.close()

    def _prefix(self) -> str | None:
        """How the collections of this store and its copies begin: by its first event's id."""
        first = self._site.store.events(limit=1)
        return f"palace-{_digest(first[0].cursor)}-" if first else None

    def _name(self, prefix: str) -> str:
        """A copy of a store has the same first event, and then goes its own way."""
        store = self._site.store
        machine = "" if store.has_many_homes else platform.node()
        return prefix + _digest(machine, store.location, self._vectors.model.name)

    def _find(self, client: Client) -> Passages | None:
        if (prefix := self._prefix()) and (passages := client.find(self._name(prefix))):
            self._remember(prefix)
            return passages
        return None

    def _begin(self, client: Client, batch: Batch) -> Passages:
        prefix = self._prefix()
        if prefix is None or batch.events[0].cursor != self._site.store.events(limit=1)[0].cursor:
            raise UnavailableError("Its collection is gone, and will be rebuilt.")
        self._remember(prefix)
        return client.create(self._name(prefix))

    def _remember(self, prefix: str) -> None:
        """So that an erasure finds the server even after the setting has changed."""
        url = self._server.url
        path = self._site.folder.parent / SERVERS / f"{_digest(url, prefix)}.json"
        if not path.exists():
            make_private_folder(path.parent)
            write_atomically(path, json.dumps({"url": url, "collections": prefix}).encode())


def clear_servers(palace: Palace) -> list[str]:
    """Drop the store's collections on each server that it has used, and say what stays there."""
    settings = palace.config.table(NAME, ServerSettings)
    name, _, chosen = palace.config.settings.vector_index.partition(":")
    traces, faults = [], []
    for path in sorted((palace.home / SERVERS).glob("*.json")):
        with boundary() as fault:
            record = json.loads(path.read_bytes())
            url, prefix = record["url"], record["collections"]
            if not prefix.startswith("palace-"):
                raise InvalidInputError("It does not name Palace's collections.")
            is_chosen = name == NAME and chosen.rstrip("/") == url
            # The token is the chosen server's, and no other may see it.
            own = settings if is_chosen else replace(settings, token=None)
            with closing(Server(url, own)) as server:
                server.drop(prefix)
            if not is_chosen:
                path.unlink()
            traces.append(
                f"the files of the Chroma server at {url}, which can keep deleted vectors, but "
                "never had the text. To clear them, stop it and delete its folder"
            )
        if fault:
            faults.append(f"{fault} If that server is gone for good, delete {path}.")
    if faults:
        raise UnavailableError(" ".join(faults))
    return traces


def _checked(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = not ("@" in parts.netloc or parts.query or parts.fragment)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return url.rstrip("/")
    raise InvalidInputError(
        'The setting vector_index is wrong: write it like "chroma:http://localhost:8000", '
        "with any secret in chroma.token."
    )


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
