from contextlib import suppress
from pathlib import Path

import pytest

pytestmark = pytest.mark.ros


def tcp_sockets(pid):
    """Those that the process holds, whether Python or native code opened them."""
    held = set()
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # The node has closed it since it was listed.
            held.add(path.readlink().name)
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [row.split() for table in tables for row in table.read_text().splitlines()[1:]]
    return [row for row in rows if f"socket:[{row[9]}]" in held]


def test_the_node_uses_the_network_for_dds_alone(rig, view, network_attempts):
    rig.start()
    rig.connect()
    assert rig.detect(rig.image(view.image)).detections
    assert tcp_sockets(rig.process.pid) == []
    assert network_attempts() == []
