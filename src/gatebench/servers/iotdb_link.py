"""One table-model connection to IoTDB, through the Thrift client of `apache-iotdb`.

The package's `Session` is passed over for two reasons. It reconnects and resends a statement
unasked, and it reads results through pandas, which would be most of every time measured.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import numpy as np
from iotdb.thrift.rpc import IClientRPCService, ttypes
from iotdb.tsfile.utils.tsblock_serde import deserialize
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.Thrift import TException
from thrift.transport import TSocket, TTransport

_SUCCESS = (200, 400)  # 400 recommends another node for next time.
_FETCH_ROWS = 1000
# The server gets to report its own timeout before the socket gives up.
_SLACK_S = 2.0
_NUMBERS = {"FLOAT": ">f4", "DOUBLE": ">f8", "INT32": ">i4", "DATE": ">i4"}

Batch = list[tuple[Any, ...]]

# Thrift logs each refused connection as an error, and then raises it as well.
logging.getLogger("thrift").setLevel(logging.CRITICAL)


class LinkError(Exception):
    """`code` is the server's status, or None if the connection itself failed."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class Link:
    def __init__(
        self,
        address: tuple[str, int],
        user: str,
        password: str,
        database: str | None = None,
        *,
        dialect: str = "table",
        timeout_s: float = 30,
    ) -> None:
        self._socket = TSocket.TSocket(*address)
        self._transport = TTransport.TFramedTransport(self._socket)
        self._client = IClientRPCService.Client(TBinaryProtocolAccelerated(self._transport))
        options = {"version": "V_1_0", "sql_dialect": dialect}
        request = ttypes.TSOpenSessionReq(
            client_protocol=ttypes.TSProtocolVersion.IOTDB_SERVICE_PROTOCOL_V3,
            zoneId="UTC",
            username=user,
            password=password,
            configuration=options | ({"db": database} if database else {}),
        )
        try:
            with self._until(time.monotonic() + timeout_s - _SLACK_S):
                self._transport.open()
                self._session = _checked(self._client.openSession(request)).sessionId
                self._statement = self._client.requestStatementId(self._session)
        except LinkError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The server ends a session whose socket closes."""
        self._transport.close()

    @contextmanager
    def run(self, statement: str, deadline: float) -> Iterator[tuple[list[str], Iterator[Batch]]]:
        """Yields the columns' names, and the rows in batches. A TIMESTAMP is an integer."""
        limit_ms = max(1, int((deadline - time.monotonic()) * 1000))
        request = ttypes.TSExecuteStatementReq(
            self._session, statement, self._statement, _FETCH_ROWS, limit_ms
        )
        with self._until(deadline):
            reply = _checked(self._client.executeStatementV2(request))
        try:
            yield reply.columns or [], self._batches(statement, reply, deadline)
        finally:
            if reply.moreData:
                ending = ttypes.TSCloseOperationReq(self._session, reply.queryId, self._statement)
                with suppress(LinkError), self._until(deadline):
                    self._client.closeOperation(ending)

    def fetch(self, statement: str, timeout_s: float = 600) -> Batch:
        with self.run(statement, time.monotonic() + timeout_s) as (_, batches):
            return [row for batch in batches for row in batch]

    def insert(self, tablet: Any, timeout_s: float = 600) -> None:
        request = ttypes.TSInsertTabletReq(
            self._session,
            tablet.get_insert_target_name(),
            tablet.get_measurements(),
            tablet.get_binary_values(),
            tablet.get_binary_timestamps(),
            tablet.get_data_types(),
            tablet.get_row_number(),
            writeToTable=True,
            columnCategories=tablet.get_column_categories(),
        )
        with self._until(time.monotonic() + timeout_s):
            _check(self._client.insertTablet(request))

    def _batches(self, statement: str, first: Any, deadline: float) -> Iterator[Batch]:
        kinds = first.dataTypeList or []
        places = first.columnIndex2TsBlockColumnIndexList or range(len(kinds))
        reply = first
        while True:
            for block in reply.queryResult or ():
                _, values, nulls, size = deserialize(memoryview(block))
                columns = [
                    _column(values[place], nulls[place], size, kind)
                    for place, kind in zip(places, kinds, strict=True)
                ]
                if size:
                    yield list(zip(*columns, strict=True))
            if not reply.moreData:
                return
            request = ttypes.TSFetchResultsReq(
                self._session, statement, _FETCH_ROWS, first.queryId, True, 0, self._statement
            )
            with self._until(deadline):
                reply = _checked(self._client.fetchResultsV2(request))

    @contextmanager
    def _until(self, deadline: float) -> Iterator[None]:
        self._socket.setTimeout((max(deadline - time.monotonic(), 0) + _SLACK_S) * 1000)
        try:
            yield
        except (TException, OSError) as error:
            self.close()
            raise LinkError(str(error)) from None


def _checked(reply: Any) -> Any:
    _check(reply.status)
    return reply


def _check(status: Any) -> None:
    for each in status.subStatus or [status]:
        if each.code not in _SUCCESS:
            raise LinkError(each.message or status.message or f"status {each.code}", each.code)


def _column(values: Any, nulls: Any, size: int, kind: str) -> list[Any]:
    """A block leaves the nulls out of a column's values, except where they are booleans."""
    if isinstance(values, bytes):  # The package leaves a run of one number undecoded.
        values = np.frombuffer(values, _NUMBERS.get(kind, ">i8"))
    present: list[Any] = values.tolist()
    if kind in ("STRING", "TEXT"):
        present = [v if v is None else bytes(v).decode(errors="replace") for v in present]
    elif kind == "BOOLEAN":
        present = list(map(bool, present))
    if nulls is None:
        return present
    if len(present) == size:
        return [None if null else value for null, value in zip(nulls, present, strict=False)]
    remaining = iter(present)
    return [None if null else next(remaining) for null in nulls[:size]]
