"""Runs the monitors' callbacks, one at a time, on one thread of Python's.

The library's thread only appends to a bounded backlog, so recording never waits for the GIL. Each
parcel in it has the number of a watch, or of an errand that marks a place in the order.
"""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from kerntrace import _record, _session

Callback = Callable[[Any], object]
Sift = Callable[[list[_record.Event]], list[_record.Event]]

_MOST_BUFFERS = 32
_MOST_BYTES = 256 << 20
_MOST_REPORTS = 10
_MOST_LOSSES = 100
_IDLE_MS = 60_000
# How long the exit waits for callbacks that make no progress.
_EXIT_PATIENCE_SECONDS = 10.0
_LAST_THREAD = "kerntrace-exit"
# The kinds of record that a loss can affect. One that is not here may affect any.
_LOSSES_CONCERN = {
    **dict.fromkeys(["cuda", "opencl", "kernels"], [_record.KT_KIND_KERNEL_DISPATCH]),
    **dict.fromkeys(["mpi", "nccl", "collectives"], [_record.KT_KIND_COLLECTIVE]),
    **dict.fromkeys(["markers", "ranges"], [_record.KT_KIND_RANGE]),
    **dict.fromkeys(["allocations", "api_calls", "copies", "page_migrations", "scratch"], []),
    **dict.fromkeys(["counters", "device_samples", "pc_samples"], []),
}


class Watch:
    """One run of a monitor. `classes` has the data class for each kind of record that it takes."""

    def __init__(
        self, title: str, classes: Mapping[int, type[_record.Event]], size: int, sift: Sift
    ) -> None:
        self.title = title
        self.number = next(_numbers)
        self.callbacks: dict[type, Callback] = {}
        self.sift = sift
        self.failures = 0
        self.announced = ""  # what its start warned of
        self.missing: str | None = None
        self.losses: dict[tuple[str, str], int] = {}
        classes = {**classes, _record.KT_KIND_LOSS: _record.Event}
        self.types = tuple(classes.get(kind) for kind in range(_record.KT_KIND_LIMIT))
        self.session = _record.create_watcher(
            self.number,
            sum(1 << kind for kind in classes),
            size,
            min(_MOST_BUFFERS * size, _MOST_BYTES),
        )

    def set_callbacks(self, callbacks: Mapping[type, Callback]) -> None:
        self.callbacks = {**callbacks, _record.Event: self._note_loss}

    def _minds(self, loss: str) -> bool:
        """Every session hears of every loss in the process, also of kinds that it never wanted."""
        kinds = _LOSSES_CONCERN.get(loss)
        return kinds is None or any(self.types[kind] for kind in kinds)

    def _note_loss(self, loss: _record.Event) -> None:
        key = (loss._name, loss._group)
        if self._minds(loss._name) and (key in self.losses or len(self.losses) < _MOST_LOSSES):
            self.losses[key] = self.losses.get(key, 0) + loss._id

    def deliver(self) -> None:
        callbacks = self.callbacks
        for event in self.sift(_record.take(self.types)):
            try:
                callbacks[type(event)](event)
            except BaseException:
                self.failures += 1
                if self.failures <= _MOST_REPORTS:
                    _report(f"a callback of {self.title}")

    def warn(self, stacklevel: int) -> None:
        """Of all that did not reach the callbacks, or that they failed on."""
        messages = [
            f"lost {count or 'some'} {kind}: {reason}"
            for (kind, reason), count in self.losses.items()
            if reason not in self.announced
        ]
        if self.missing:
            messages.append(f"may have missed some: {self.missing}")
        if dropped := _record.dropped(self.session):
            messages.append(f"dropped {dropped} records, since its callback fell behind")
        if self.failures > _MOST_REPORTS:
            messages.append(f"had {self.failures} exceptions in its callback")
        for message in messages:
            warnings.warn(f"{self.title} {message}", RuntimeWarning, stacklevel=stacklevel + 1)


def _report(where: str) -> None:
    try:
        sys.stderr.write(f"kerntrace: exception in {where}:\n{traceback.format_exc()}")
    except (AttributeError, OSError, ValueError):
        pass  # There is no stderr to say it on.


class Courier:
    def __init__(self, period_ms: int = 0) -> None:
        # Guards `running` and `_thread`. It is never held while waiting for a callback.
        self.lock = threading.RLock()
        self.running: list[Watch] = []
        self._period_ms = period_ms
        self._jobs: dict[int, Callable[[], None]] = {}
        self._thread: threading.Thread | None = None
        self._progress = 0

    def start(self, watch: Watch, stacklevel: int) -> None:
        with self.lock:
            self._jobs[watch.number] = watch.deliver
            if self._thread is None:
                thread = threading.Thread(target=self._serve, name="kerntrace", daemon=True)
                thread.start()
                self._thread = thread
                _hook_worker_exit(self)
            watch.announced = _session.start(watch.session, stacklevel + 1) or ""
            self.running.append(watch)
            self._post(lambda: None)  # wakes it, to keep the period

    def stop(self, watch: Watch, stacklevel: int, patience: float | None = None) -> None:
        with self.lock:
            was_running = watch in self.running
            if was_running:
                self.running.remove(watch)
                watch.missing = _session.finish(watch.session)
                self._post(lambda: self._jobs.pop(watch.number))
        if was_running and self._is_in_callback():
            self._post(lambda: watch.warn(1))
            return
        self._await_delivery(patience)
        if was_running:
            watch.warn(stacklevel + 1)

    def flush(self) -> None:
        with self.lock:
            for watch in self.running:
                _record.flush(watch.session)
        self._await_delivery()

    def set_period(self, milliseconds: int) -> None:
        self._period_ms = milliseconds
        if self._thread:
            self._post(lambda: None)

    def finish(self) -> None:
        for watch in list(self.running):
            self.stop(watch, 1, _EXIT_PATIENCE_SECONDS)
        self._await_delivery(_EXIT_PATIENCE_SECONDS)

    def _is_in_callback(self) -> bool:
        return threading.current_thread() is self._thread

    def _post(self, errand: Callable[[], object]) -> None:
        """Has it run once all that is in the backlog now has been delivered."""
        number = next(_numbers)

        def run() -> None:
            _record.take(())
            del self._jobs[number]
            errand()

        self._jobs[number] = run
        _record.post(number)

    def _await_delivery(self, patience: float | None = None) -> None:
        if self._thread is None or self._is_in_callback():
            return
        done = threading.Event()
        self._post(done.set)
        progress = self._progress
        while not done.wait(patience):
            if progress == self._progress:
                print("kerntrace: a callback is stuck; records are undelivered", file=sys.stderr)
                self._thread = None
                return
            progress = self._progress

    def _serve(self) -> None:
        flushed = time.monotonic()
        while self is courier:
            try:
                wait_ms = self._period_ms if self._period_ms and self.running else _IDLE_MS
                if time.monotonic() - flushed >= self._period_ms / 1000 > 0:
                    self.flush()
                    flushed = time.monotonic()
                number = _record.peek(min(wait_ms, _IDLE_MS))
                if number is not None:
                    self._jobs[number]()
                    self._progress += 1
            except Exception:
                _report("the monitors' thread")


def _hook_worker_exit(owner: Courier) -> None:
    """A forked worker of multiprocessing skips atexit, but runs that module's finalizers."""
    util = sys.modules.get("multiprocessing.util")
    if util is None:
        return

    def register(_: Courier) -> None:
        # Before queues and pools close, since a callback may use them.
        util.Finalize(None, _finish_worker, exitpriority=100)

    register(owner)
    # A fork server's worker clears its finalizers after it has imported the main module.
    util.register_after_fork(owner, register)


def _other_threads() -> list[threading.Thread]:
    ours = threading.current_thread(), threading.main_thread()
    return [t for t in threading.enumerate() if t.is_alive() and not t.daemon and t not in ours]


def _finish_worker() -> None:
    import multiprocessing

    def finish_last() -> None:
        while others := [t for t in _other_threads() if t.name != _LAST_THREAD]:
            others[0].join()
        courier.finish()

    if not multiprocessing.parent_process() or multiprocessing.get_start_method(True) == "spawn":
        return
    if _other_threads():
        # They may end only once the finalizers have returned, and the worker then joins this too.
        threading.Thread(target=finish_last, name=_LAST_THREAD, daemon=False).start()
    else:
        courier.finish()


def _forget_parent() -> None:
    global courier
    courier = Courier(courier._period_ms)


_numbers = itertools.count(1)
courier = Courier()
os.register_at_fork(after_in_child=_forget_parent)
atexit.register(lambda: courier.finish())
