"""Files that appear whole or not at all, and never in place of an input."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from shared.errors import InputError


def check_writable(path: str | Path, inputs: Sequence[str] = ()) -> None:
    """Find out now, before anything is spent, whether `whole_file` will be able to write there."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists():
            if any(_is_same_file(target, given) for given in inputs):
                raise InputError(
                    f"{path} is the input file, which is never overwritten. Choose another name."
                )
            if not target.is_file():
                raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file's name.")
            target.open("ab").close()
        elif not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
        probe = _draft_of(target)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise _cannot_write(path, error) from error


@contextmanager
def whole_file(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only when the block ends without an error."""
    target = Path(os.path.realpath(path))  # write through a link, not over it
    draft = _draft_of(target)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_same_file(target: Path, given: str) -> bool:
    try:
        return os.path.samestat(
            target.stat(), os.fstat(sys.stdin.fileno()) if given == "-" else Path(given).stat()
        )
    except OSError:  # an input that is not there is reported by its reader
        return False


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")


def _cannot_write(path: str | Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}.")
