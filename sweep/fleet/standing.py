"""Starts the nodes of a local cluster, and leaves them running, as `ray start` would.

`ray start` would also start the API server, which asks cloud metadata addresses who the provider is. Unlike the nodes
of an embedded run, these keep Ray's agents, so that any driver can use them.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from ray._private import node as ray_node
from ray._private.parameter import RayParams

from sweep.fleet.model import Node

# Ray would give each node a third of the machine's memory. Only batches of rows and pieces of wheels pass through.
_OBJECT_STORE_BYTES = 256 * 2**20


class _QuietNode(ray_node.Node):
    def start_api_server(self, **_: Any) -> None:
        pass


def main() -> None:
    scratch, address = Path(sys.argv[1]), None
    for node in (Node(**fields) for fields in json.load(sys.stdin)):
        parameters = RayParams(
            gcs_address=address,
            temp_dir=str(scratch / "ray"),
            node_name=node.name,
            node_ip_address=node.address,
            num_cpus=node.cpus,
            num_gpus=node.gpus,
            resources={name: amount for name, amount in node.resources.items() if name not in ("CPU", "GPU")},
            labels=node.labels,
            object_store_memory=_OBJECT_STORE_BYTES,
            dashboard_agent_listen_port=0,
            no_monitor=True,
            include_log_monitor=False,  # type: ignore[arg-type]
            _system_config={} if address else {"enable_metrics_collection": False},  # type: ignore[dict-item]
        )
        address = _QuietNode(parameters, head=address is None, shutdown_at_exit=False, spawn_reaper=False).gcs_address
    (scratch / "address").write_text(str(address))


if __name__ == "__main__":
    main()
