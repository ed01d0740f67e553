"""Gives a torch::data dataset the protocol that a DataLoader asks for."""

import fcntl
import itertools
import operator
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar
from weakref import WeakValueDictionary

from torch.utils import data

from ..core.caching import cache

Item = TypeVar("Item", covariant=True)
_made_in_worker: WeakValueDictionary[int, object] = WeakValueDictionary()  # streams, by id


class DatasetInfo(NamedTuple):
    """The Python names of its methods. They are looked up late, as a subclass may define them."""

    size: str
    get: str | None = None
    get_batch: str | None = None
    reset: str | None = None
    unpacks: bool = False  # an item is a torch::data::Example


class Dataset(data.Dataset[Item]):
    """A dataset whose items have indices."""

    _cpp_dataset: ClassVar[DatasetInfo]

    def __len__(self) -> int:
        size: int | None = getattr(self, self._cpp_dataset.size)()
        if size is None:
            raise TypeError(f"this {type(self).__name__} does not know its size")
        return size

    def __getitem__(self, index: int) -> Item:
        _prepare_worker()
        info, position = self._cpp_dataset, operator.index(index)
        size = getattr(self, info.size)()
        position += (size or 0) if position < 0 else 0
        # C++ would read past the end.
        if position < 0 or (size is not None and position >= size):
            raise IndexError(f"{type(self).__name__} has no item {index}")
        if info.get:
            example = getattr(self, info.get)(position)
        else:
            (example,) = getattr(self, str(info.get_batch))([position])
        item: Item = _item(example, info)
        return item


class StreamDataset(data.IterableDataset[Item]):
    """A dataset that hands out its items batch by batch, until it has none.

    Each worker of a DataLoader gets a copy. The copies need not give the same items in the same
    order, so they cannot share the work, and the first worker reads them all. A stream that a
    worker has made for itself is no copy.
    """

    _cpp_dataset: ClassVar[DatasetInfo]

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        stream = super().__new__(cls)
        if data.get_worker_info():
            _made_in_worker[id(stream)] = stream
        return stream

    def __iter__(self) -> Iterator[Item]:
        info, worker = self._cpp_dataset, data.get_worker_info()
        if worker and worker.id > 0 and id(self) not in _made_in_worker:
            return iter(())
        _prepare_worker()
        if info.reset:
            getattr(self, info.reset)()
        batches = (getattr(self, str(info.get_batch))(1) for _ in itertools.count())
        examples = itertools.chain.from_iterable(itertools.takewhile(bool, batches))
        return (_item(each, info) for each in examples)


def _prepare_worker() -> None:
    if data.get_worker_info():
        _reopen_files(os.getpid())


@cache
def _reopen_files(process: int) -> None:
    """Gives the process its own position in each file that it has open only for reading.

    After a fork it shares them with its parent and the other workers, so that one's seek or read
    would move the `std::ifstream` of all.
    """
    for path in list(Path(f"/proc/{process}/fd").glob("*")):
        descriptor = int(path.name)
        with suppress(OSError):  # it has been closed since, or has no position
            access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
            if path.is_file() and access == os.O_RDONLY:
                with path.open("rb", buffering=0) as own:
                    own.seek(os.lseek(descriptor, 0, os.SEEK_CUR))
                    os.dup2(own.fileno(), descriptor, os.get_inheritable(descriptor))


def _item(example: Any, info: DatasetInfo) -> Any:
    if not info.unpacks:
        return example
    target = getattr(example, "target", None)
    return example.data if target is None else (example.data, target)
