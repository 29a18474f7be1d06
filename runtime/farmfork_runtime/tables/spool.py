"""Holding more rows than memory should, in temporary files that vanish when they are closed."""

import pickle
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Records = NDArray[Any]

BATCH_BYTES = 2**21
# One key in this many stays in memory, to find a range of keys on disk.
STRIDE = 256


class Spool(Generic[T]):
    """Items to be gone through any number of times, once all have been added."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, item: T) -> None:
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


class Sorter:
    """Records in the order of their field `key`. Equal keys keep the order in which they were added.

    Each addition is a sorted run on disk. The keys kept from the runs cut the whole into ranges of about one
    batch, and each range is gathered from the runs that reach into it.
    """

    def __init__(self, file: IO[bytes], dtype: np.dtype[Any]) -> None:
        self._file, self._dtype = file, dtype
        self._starts = [0]
        self._keys: list[NDArray[np.int64]] = []
        self._last_keys: list[int] = []

    def add(self, records: Records) -> None:
        if len(records):
            run = _sorted(records)
            self._file.write(run.data)
            self._starts.append(self._starts[-1] + len(run))
            self._keys.append(run["key"][::STRIDE].copy())
            self._last_keys.append(int(run["key"][-1]))

    def __iter__(self) -> Iterator[Records]:
        """The records of one key are always in one batch."""
        if not self._keys:
            return
        step = max(1, BATCH_BYTES // self._dtype.itemsize // STRIDE)
        cuts = np.unique(np.sort(np.concatenate(self._keys))[::step]).tolist()
        first_keys, last_keys = np.array([keys[0] for keys in self._keys]), np.array(self._last_keys)
        for low, high in pairwise([*cuts, max(self._last_keys) + 1]):
            runs = np.flatnonzero((first_keys < high) & (last_keys >= low))
            yield _sorted(np.concatenate([self._read(run, low, high) for run in runs.tolist()]))

    def _read(self, run: int, low: int, high: int) -> Records:
        after, before = np.searchsorted(self._keys[run], [low, high]).tolist()
        start = self._starts[run] + max(after - 1, 0) * STRIDE
        end = min(self._starts[run] + before * STRIDE, self._starts[run + 1])
        self._file.seek(start * self._dtype.itemsize)
        records = np.frombuffer(self._file.read((end - start) * self._dtype.itemsize), self._dtype)
        return records[slice(*np.searchsorted(records["key"], [low, high]))]


def _sorted(records: Records) -> Records:
    return records.take(np.argsort(records["key"], kind="stable"))
