"""`atomic_output` writes a complete result or nothing, and never modifies a user's files."""

import errno
import fcntl
import os
from pathlib import Path
from unittest import mock

import pytest

from copymix_cli.core.errors import CopymixError, UsageError
from copymix_cli.io.atomic import atomic_output
from copymix_cli.io.output_formats import TABLE_FORMAT


def write_directory(target, files, force=False):
    """Atomically write a directory from `files`, the text of each file by relative path."""
    with atomic_output(target, TABLE_FORMAT, force) as temporary_path:
        for name, text in files.items():
            (temporary_path / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary_path / name).write_text(text)


def read_files(directory):
    """Return the text of each file under `directory` by relative path, without the manifest."""
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != ".copymix")
    return {str(path.relative_to(directory)): path.read_text() for path in paths}


@pytest.fixture
def result_directory(tmp_path):
    write_directory(tmp_path / "fit", {"a": "old", "bams/b": "old"})
    return tmp_path / "fit"


def test_existing_result_is_rejected_on_entry(result_directory):
    with pytest.raises(UsageError, match="--force"), atomic_output(result_directory, TABLE_FORMAT, force=False):
        pytest.fail("the block must not run")


def test_force_replaces_manifest_files_and_keeps_user_files(result_directory):
    (result_directory / "notes").write_text("user data")
    write_directory(result_directory, {"a": "new"}, force=True)
    assert read_files(result_directory) == {"a": "new", "notes": "user data"}
    assert sorted(path.name for path in result_directory.iterdir()) == [".copymix", "a", "notes"]


def test_force_does_not_overwrite_a_user_file_in_a_result(result_directory):
    (result_directory / "c").write_text("user data")
    with pytest.raises(UsageError, match="not written by copymix"):
        write_directory(result_directory, {"a": "new", "c": "new"}, force=True)
    assert read_files(result_directory) == {"a": "old", "bams/b": "old", "c": "user data"}


@pytest.mark.parametrize("name", [".", "user_file"])
def test_force_does_not_replace_a_user_directory_or_file(tmp_path, name):
    (tmp_path / "user_file").write_text("user data")
    with pytest.raises(UsageError):
        write_directory(tmp_path / name, {"a": "new"}, force=True)
    assert read_files(tmp_path) == {"user_file": "user data"}


def test_symlink_to_an_empty_directory_is_a_valid_target(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    write_directory(tmp_path / "link", {"a": "new"})
    assert read_files(tmp_path / "real") == {"a": "new"}


def test_enospc_preserves_the_previous_result(result_directory):
    with (
        pytest.raises(CopymixError, match="fit: cannot be written: No space"),
        atomic_output(result_directory, TABLE_FORMAT, force=True) as temporary_path,
    ):
        temporary_path.mkdir()
        raise OSError(errno.ENOSPC, "full")
    assert read_files(result_directory.parent) == {"fit/a": "old", "fit/bams/b": "old"}


@pytest.mark.parametrize("failing_rename_index", range(5))
def test_interrupted_replacement_is_rolled_back(result_directory, monkeypatch, failing_rename_index):
    rename_indices, rename = iter(range(99)), Path.rename

    def rename_then_interrupt(source, destination):
        rename(source, destination)
        if next(rename_indices) == failing_rename_index:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", rename_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_directory(result_directory, {"a": "new"}, force=True)
    assert read_files(result_directory) == {"a": "old", "bams/b": "old"}


def test_concurrent_run_with_the_same_target_is_rejected(tmp_path):
    with atomic_output(tmp_path / "out", TABLE_FORMAT, force=True) as temporary_path:
        temporary_path.write_text("first")
        with pytest.raises(UsageError, match="another run"):
            write_directory(tmp_path / "out", {"a": "second"}, force=True)
    assert read_files(tmp_path) == {"out": "first"}


def test_concurrent_run_without_locks_preserves_the_other_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", mock.Mock(side_effect=OSError(errno.ENOSYS, "no locks")))
    with atomic_output(tmp_path / "out", TABLE_FORMAT, force=True) as first_path:
        first_path.write_text("first")
        with atomic_output(tmp_path / "out", TABLE_FORMAT, force=True) as second_path:
            second_path.write_text("second")
    assert read_files(tmp_path) == {"out": "first"}
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_replaced_files_keep_their_mode(result_directory):
    for name in "a", "bams/b":
        (result_directory / name).chmod(0o600)
    write_directory(result_directory, {"a": "new", "bams/b": "new"}, force=True)
    with atomic_output(result_directory / "a", TABLE_FORMAT, force=True) as temporary_path:
        temporary_path.write_text("newer")
    assert read_files(result_directory) == {"a": "newer", "bams/b": "new"}
    assert [(result_directory / name).stat().st_mode & 0o777 for name in ("a", "bams/b")] == [0o600] * 2


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_directory_is_rejected_on_entry(tmp_path):
    tmp_path.chmod(0o555)
    with (
        pytest.raises(CopymixError, match="Permission denied"),
        atomic_output(tmp_path / "out", TABLE_FORMAT, force=False),
    ):
        pytest.fail("the block must not run")


def test_stdout_receives_output_only_on_success(capfd):
    with atomic_output(Path("-"), TABLE_FORMAT, force=False) as temporary_path:
        temporary_path.write_text("complete")
    with pytest.raises(KeyError), atomic_output(Path("-"), TABLE_FORMAT, force=False) as temporary_path:
        temporary_path.write_text("partial")
        raise KeyError
    assert capfd.readouterr().out == "complete"
