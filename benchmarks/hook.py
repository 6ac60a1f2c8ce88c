"""A prompt's hook beside a warm process, to a bare Python: `python -m benchmarks.hook`.

Each figure is a median of whole processes, which take turns. No prompt is sent twice.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.everyday import PEOPLE, fill
from benchmarks.measuring import processor_seconds
from palace_core import Palace
from palace_hosts.hooks_client import ADDRESSES

PROMPTS = [prompt["text"] for person in PEOPLE for prompt in person["prompts"][:2]]
_ALONE = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--palace", default=shutil.which("palace", path=sysconfig.get_path("scripts"))
    )
    options = parser.parse_args()
    wall, processor = defaultdict(list), defaultdict(list)

    def measure(name: str, command: list[str], given: str = "") -> bytes:
        began, used = time.perf_counter(), processor_seconds()
        done = subprocess.run(command, input=given.encode(), capture_output=True, check=True)
        wall[name].append(1000 * (time.perf_counter() - began))
        processor[name].append(1000 * (processor_seconds() - used))
        assert not done.stderr, done.stderr
        return done.stdout

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder, "home")
        with Palace.open(home, model_wait=600) as palace:
            fill(palace, (session for person in PEOPLE for session in person["sessions"]))
            turns = palace.count(kind="turn")
            palace.catch_up()
            palace.systems.maintain()
        command = [options.palace, "--home", str(home)]

        def hook(name: str, prompt: str) -> bytes:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": name, "cwd": folder}
            given = json.dumps(event | {"prompt": prompt})
            return measure(name, [*command, "hook", "claude-code"], given)

        with subprocess.Popen([*command, "mcp"], stdin=subprocess.PIPE) as server:
            while not any((home / ADDRESSES).glob("*.json")):
                assert server.poll() is None, "The server did not start."
                time.sleep(0.1)
            for prompt in PROMPTS[:3]:
                hook("not counted", prompt)
            used, answered = processor_seconds(server.pid), 0
            for prompt in PROMPTS[3:]:
                time.sleep(0.6)  # a person takes longer, and the server is idle by then
                measure("python", [sys.executable, "-c", "import json, socket"])
                answered += bool(hook("hook, warm", prompt))
            served = 1000 * (processor_seconds(server.pid) - used) / len(PROMPTS[3:])
        for prompt in PROMPTS[-_ALONE:]:
            hook("hook, alone", f"{prompt} Please.")

    print(f"{turns} turns; {answered} of {len(PROMPTS[3:])} prompts were given memories")
    print(f"{'':14}{'ms':>8}{'ratio':>8}{'CPU ms':>8}")
    for name in ("python", "hook, warm", "hook, alone"):
        took = statistics.median(wall[name])
        ratio = took / statistics.median(wall["python"])
        print(f"{name:14}{took:8.1f}{ratio:8.1f}{statistics.fmean(processor[name]):8.1f}")
    print(f"The warm process used {served:.0f} ms of CPU for each, with the upkeep that followed.")


if __name__ == "__main__":
    main()
