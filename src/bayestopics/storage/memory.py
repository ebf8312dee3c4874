"""Refusing a job that cannot fit in memory, before any of it is taken."""

from pathlib import Path

import psutil

from bayestopics.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def machine_memory() -> int:
    """Return the bytes that this process may use: the machine's, or its container's if less."""
    stated = [Path(file).read_text().strip() for file in _CONTAINER_LIMITS if Path(file).exists()]
    return min([int(psutil.virtual_memory().total), *(int(s) for s in stated if s.isdigit())])


def require_memory(needed: float, job: str, advice: str, budget: int | None = None) -> None:
    """Raise `InputError` if `job` needs more bytes than the budget or the machine has."""
    limit = machine_memory() if budget is None else min(budget, machine_memory())
    if needed > limit:
        raise InputError(
            f"{job} needs about {needed / 1e9:,.2f} GB of memory, and {limit / 1e9:,.2f} GB is "
            f"available: {advice}"
        )
