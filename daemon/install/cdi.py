"""The Container Device Interface file, which gives a container the libraries and the socket."""

import json
from pathlib import Path
from typing import Any

from redwarp.daemon.config import places
from redwarp.interceptor.run.environment import AUDIT_LIBRARY, LIBRARIES, find_lapack
from redwarp.interceptor.run.gpus import find_cards

KIND = "redwarp.local/gpu"
# The driver finds the software GPU by its own place, so the two folders keep their layout.
INSIDE = Path("/usr/lib/redwarp")
PACKAGE = LIBRARIES.parents[1]


def _mount(outside: Path, inside: Path) -> dict[str, Any]:
    return {
        "hostPath": str(outside),
        "containerPath": str(inside),
        "options": ["ro", "nosuid", "nodev", "bind"],
    }


def specification() -> str:
    folders = (LIBRARIES.relative_to(PACKAGE), Path("softgpu/lib"))
    nodes = ["/dev/kfd", *sorted({str(card.render_node) for card in find_cards()})]
    lapack = find_lapack()
    document = {
        "cdiVersion": "0.5.0",
        "kind": KIND,
        "devices": [
            {"name": "all", "containerEdits": {"deviceNodes": [{"path": node} for node in nodes]}},
            {"name": "soft", "containerEdits": {"env": ["REDWARP_GPU=soft"]}},
        ],
        "containerEdits": {
            # Not LD_LIBRARY_PATH, which would replace the image's own.
            "env": [
                f"LD_AUDIT={INSIDE / AUDIT_LIBRARY.relative_to(PACKAGE)}",
                f"REDWARP_SOCKET={places.SYSTEM_SOCKET}",
                *([f"REDWARP_LAPACK={INSIDE / 'lapack' / lapack.name}"] if lapack else []),
            ],
            "mounts": [
                *(_mount(PACKAGE / folder, INSIDE / folder) for folder in folders),
                *([_mount(lapack.parent, INSIDE / "lapack")] if lapack else []),
                # The folder, so that a container still reaches a socket that was made anew.
                _mount(places.SYSTEM_SOCKET.parent, places.SYSTEM_SOCKET.parent),
            ],
        },
    }
    return json.dumps(document, indent=2) + "\n"
