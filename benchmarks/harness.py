"""Run and measure commands, and print results as Markdown tables."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

COPYMIX = Path(sys.executable).with_name("copymix")
COHORTS_DIRECTORY = Path(os.environ["COHORTS"]) if os.environ.get("COHORTS") else None
# Memory is sampled less often as a run grows longer, because reading it slows the process.
MIN_SAMPLING_INTERVAL_SECONDS = 0.02
ELAPSED_TIME_PER_SAMPLING_INTERVAL = 200


class ResourceUsage(NamedTuple):
    """The wall time and the peak memory of a command."""

    seconds: float
    peak_mib: float  # proportional set size (PSS), summed over the process and its descendants


def run_command(*command):
    """Run `command` and return its standard output. A nonzero exit status raises `CalledProcessError`."""
    return subprocess.run([str(argument) for argument in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def measure_command(*command, repeat_count=2):
    """Return the peak memory of one monitored run, and the minimum wall time of it and `repeat_count` further runs."""
    return measure_interleaved([command], repeat_count)[0]


def measure_interleaved(commands, repeat_count):
    """Return `measure_command` of each of `commands`. Runs alternate, so that a drift in speed affects all equally."""
    commands = [[str(argument) for argument in command] for command in commands]
    monitored_usages = [_monitor_command(command) for command in commands]
    seconds_by_repeat = [[_time_command(command) for command in commands] for _ in range(repeat_count)]
    return [
        ResourceUsage(min([usage.seconds, *seconds]), usage.peak_mib)
        for usage, *seconds in zip(monitored_usages, *seconds_by_repeat, strict=True)
    ]


def _time_command(command):
    """Return the wall time of `command` in seconds."""
    start_time = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start_time


def _monitor_command(command):
    """Run `command` while polling its memory, and return its `ResourceUsage`."""
    peak_bytes, start_time = 0, time.perf_counter()
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak_bytes = max(peak_bytes, _get_pss_bytes(process))
        elapsed_seconds = time.perf_counter() - start_time
        time.sleep(max(MIN_SAMPLING_INTERVAL_SECONDS, elapsed_seconds / ELAPSED_TIME_PER_SAMPLING_INTERVAL))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return ResourceUsage(time.perf_counter() - start_time, peak_bytes / 2**20)


def _get_pss_bytes(process):
    """Return the total PSS of `process` and its descendants, or 0 if one of them exits while it is being read."""
    try:
        return sum(member.memory_full_info().pss for member in [process, *process.children(recursive=True)])
    except psutil.Error:
        return 0


def print_table(heading, column_names, rows):
    """Print a Markdown table under a level-3 heading."""
    print(f"\n### {heading}\n")
    for row in [column_names, ["---"] * len(column_names), *rows]:
        print("| " + " | ".join(_format_value(value) for value in row) + " |", flush=True)


def _format_value(value):
    """Return `value` as text. A float gets three significant digits, or no decimals from 100 on."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
