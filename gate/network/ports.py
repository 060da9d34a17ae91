"""What this machine has on the network: its own addresses, and the ports on which its services listen."""

import socket
from contextlib import suppress
from ipaddress import ip_address

import psutil

from gate.network.rules import IPAddress, scope_of


def own_addresses() -> set[IPAddress]:
    entries = (entry for interface in psutil.net_if_addrs().values() for entry in interface)
    return {ip_address(entry.address) for entry in entries if entry.family in (socket.AF_INET, socket.AF_INET6)}


def listening_ports() -> list[int]:
    """The TCP ports that answer on localhost, lowest first."""
    try:
        sockets = [(each.status, each.laddr) for each in psutil.net_connections("tcp")]
    except psutil.AccessDenied:  # macOS shows a user only their own processes' sockets
        sockets = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                sockets += [(each.status, each.laddr) for each in process.net_connections("tcp")]
    places = (place for status, place in sockets if status == psutil.CONN_LISTEN and place)
    return sorted({place.port for place in places if scope_of(ip_address(place.ip)) == "loopback"})
