"""Shows one folder at another as a Mac's disk would: a name keeps its case, and is found in any.

Usage: case-blind-disk.py SOURCE MOUNT_POINT. It prints a line once it is mounted, and runs until it is unmounted.
"""

import os
import sys

from fusepy import FUSE, Operations

SOURCE, MOUNT_POINT = sys.argv[1:]
FIELDS = ("st_ino", "st_mode", "st_nlink", "st_uid", "st_gid", "st_size")


def find(path):
    found = SOURCE
    for name in filter(None, path.split("/")):
        names = os.listdir(found) if os.path.isdir(found) else []
        found = os.path.join(found, next((one for one in names if one.casefold() == name.casefold()), name))
    return found


def on_path(call):
    return lambda _self, path, *rest: call(find(path), *rest)


class Disk(Operations):
    use_ns = True
    chmod, mkdir, rmdir, unlink, readlink = map(on_path, (os.chmod, os.mkdir, os.rmdir, os.unlink, os.readlink))
    open = on_path(os.open)
    create = on_path(lambda path, mode: os.open(path, os.O_RDWR | os.O_CREAT, mode))
    readdir = on_path(lambda path, _file: [".", "..", *os.listdir(path)])
    truncate = on_path(lambda path, size, _file=None: os.truncate(path, size))
    utimens = on_path(lambda path, _times: os.utime(path, follow_symlinks=False))
    symlink = on_path(lambda path, target: os.symlink(target, path))
    link = on_path(lambda path, source: os.link(find(source), path))

    def init(self, _path):
        print("mounted", flush=True)

    def getattr(self, path, _file=None):
        entry = os.lstat(find(path))
        times = {f"st_{kind}time": getattr(entry, f"st_{kind}time_ns") for kind in "amc"}
        return {**{field: getattr(entry, field) for field in FIELDS}, **times}

    def rename(self, old, new):
        source, target = find(old), find(new)
        os.rename(source, target)
        os.rename(target, os.path.join(os.path.dirname(target), os.path.basename(new)))

    def read(self, _path, size, offset, file):
        return os.pread(file, size, offset)

    def write(self, _path, data, offset, file):
        return os.pwrite(file, data, offset)

    def release(self, _path, file):
        os.close(file)


# The kernel must not remember a name, as it takes two spellings for two files.
FUSE(Disk(), MOUNT_POINT, foreground=True, nothreads=True, use_ino=True, entry_timeout=0, attr_timeout=0)
