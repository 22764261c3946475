"""Stored traces."""

from __future__ import annotations

import functools
import operator
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from kerntrace import _read
from kerntrace._table import Path, Table, choose_fields, require_empty


class Cut(NamedTuple):
    from_ns: int = 0
    to_ns: int = 0
    ranks: str | None = None
    ranges: str | None = None
    domains: str | None = None
    exclude_domains: str | None = None


class Trace:
    """A trace, as it was when it was opened. It prints as its summary.

    `kerntrace.open` and `kerntrace.profile` make them.
    """

    def __init__(self, path: Path, cut: Cut) -> None:
        self._path = os.path.abspath(path)
        self._cut = cut
        self._opened: _read.Reader | None = None
        self._is_recording = False

    @property
    def path(self) -> str:
        return self._path

    @property
    def tables(self) -> list[str]:
        """The names that `table` takes."""
        return _read.table_names()

    def _reader(self) -> _read.Reader:
        if self._is_recording:
            raise RuntimeError("the trace can be read once its `with` block has ended")
        if self._opened is None:
            self._opened = _read.open(os.fsencode(self._path), *self._cut)
        return self._opened

    def _scan(self, name: str, process_id: int) -> _read.Rows:
        return _read.table(self._reader(), name, process_id)

    def table(
        self, name: str, *, columns: Sequence[str] | None = None, process_id: int | None = None
    ) -> Table:
        """A table's rows, in no set order; optionally only some columns, or one process's."""
        if process_id is not None and operator.index(process_id) < 1:
            raise ValueError(f"process_id counts from 1, so it cannot be {process_id}")
        scan = functools.partial(self._scan, name, process_id or 0)
        rows = scan()
        fields = choose_fields(rows, columns)
        if all(kind for _, _, kind in fields):
            return Table(scan, fields)
        return Table._spooled(rows, fields)

    def sql(self, query: str) -> Table:
        """Runs one SQLite query over the tables."""
        rows = _read.sql(self._reader(), query)
        return Table._spooled(rows, choose_fields(rows))

    def report(self, by: str | None = None, *, format: str = "table") -> str:
        """The summary, or a view, as `kerntrace report` prints it."""
        return _read.report(self._reader(), by, format)

    def to_parquet(self, folder: Path) -> None:
        """Writes each table as the data set `folder/TABLE`, partitioned by process."""
        require_empty(folder)
        for name in self.tables:
            self.table(name).to_parquet(os.path.join(folder, name))

    def _warn_of_losses(self, stacklevel: int) -> None:
        # What an import skipped does not make a trace incomplete.
        rows = self.table("losses", columns=["kind", "reason"])
        losses = [(kind, reason) for kind, reason in rows if kind != "skipped"]
        if losses:
            kind, reason = losses[0]
            message = f"{self._path} is incomplete; see its table `losses` ({kind}: {reason})"
            warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)

    def close(self) -> None:
        """Lets go of its files and memory. Using it again opens it anew."""
        self._opened = None

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Trace], tuple[str, Cut]]:
        return Trace, (self._path, self._cut)

    def __repr__(self) -> str:
        return f"<kerntrace.Trace {self._path!r}>"

    def __str__(self) -> str:
        return repr(self) if self._is_recording else self.report().rstrip("\n")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def _joined(items: object, separator: str) -> str | None:
    if items is None or isinstance(items, str):
        return items
    words: list[Any] = list(items) if isinstance(items, Iterable) else [items]
    if not words:
        raise ValueError("an empty list cannot cut a trace; pass None for no cut")
    if separator == ",":
        words = [str(operator.index(word)) for word in words]
    return separator.join(words)


def open(
    path: Path,
    *,
    from_ns: int = 0,
    to_ns: int = 0,
    rank: int | str | Iterable[int] | None = None,
    range: str | Iterable[str] | None = None,
    domain: str | Iterable[str] | None = None,
    exclude_domain: str | Iterable[str] | None = None,
) -> Trace:
    """Opens a trace, and warns if it is incomplete.

    The keywords cut it down, as the options of `kerntrace report` do. Times count from the trace's
    start, or, above 10**18, from the Unix epoch.
    """
    patterns = (_joined(items, "\n") for items in (range, domain, exclude_domain))
    trace = Trace(path, Cut(from_ns, to_ns, _joined(rank, ","), *patterns))
    trace._warn_of_losses(stacklevel=2)
    return trace
