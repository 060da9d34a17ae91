"""What confinement adds to each command."""

from functools import partial

import anyio
from confined import Confined
from timing import medians


def network(project, _):
    private, host = (Confined(project, name=name, network=kind) for name, kind in (("a", None), ("b", "host")))
    for each in (private, host):
        each.output("true")
    ours, plain = medians(41, *(partial(anyio.run, each.checkout.run, "true", 60) for each in (private, host)))
    added = (ours - plain) * 1e3
    return added < 50, f"{added:.0f} ms more: {ours * 1e3:.0f} ms against {plain * 1e3:.0f} ms on the host's network"
