"""Writes the fixture for today's export format, from the same palace as make_store.py.

Run `python tests/compat/make_export.py` once for each new version, and commit the archive.
"""

import sys
import tempfile
from pathlib import Path

from make_store import fill

from palace_core import Palace
from palace_core.testing import FakeClock
from palace_providers.transfer.records import VERSION

if __name__ == "__main__":
    archive = Path(__file__).with_name(f"export-{VERSION}.tar.gz")
    if archive.exists():
        sys.exit(f"{archive.name} exists, and a fixture never changes.")
    clock = FakeClock()
    options = {"embedding_model": "none", "background": False, "timezone": "UTC"}
    with tempfile.TemporaryDirectory() as home, Palace.open(home, clock=clock, **options) as palace:
        fill(palace, clock)
        billing = palace.recall("billing")[0].memory
        palace.pin(billing.id)
        palace.record_use([billing.id])
        palace.record_use([billing.id], "useful")
        palace.export(archive)
