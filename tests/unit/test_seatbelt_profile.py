"""The profile as text. Whether macOS reads it as we mean it is for tests/macos."""

from pathlib import Path

from gate.sandbox import Confinement, Mount
from gate.sandbox.seatbelt import profile

READ = "file-read-data file-read-xattr file-map-executable"


def rules(**fields):
    return profile(Confinement("marker", Path("/private/tmp/sv/checks"), **fields)).splitlines()


def test_all_is_denied_before_anything_is_allowed():
    assert rules()[:2] == ["(version 1)", "(deny default)"]


def test_only_what_is_mounted_can_be_read():
    mounts = [Mount(Path("/usr"), Path("/usr"), "read"), Mount(Path("/Users/me"), Path("/me"), "link")]
    readable = [rule.split('"')[1] for rule in rules(mounts=mounts) if rule.startswith(f"(allow {READ} (subpath")]
    assert readable == ["/usr", "/private/tmp", "/private/var/folders", "/private/tmp/sv/checks"]


def test_a_checkout_inside_the_hidden_run_state_is_allowed_after_that_is_denied():
    tree = Path("/state/work/tree")
    found = rules(hidden=[Path("/state")], mounts=[Mount(tree, Path("/repo"), "write")])
    assert found.index(f'(deny {READ} (subpath "/state"))') < found.index(f'(allow {READ} (subpath "{tree}"))')
    assert found.index('(deny file-write* (subpath "/state"))') < found.index(f'(allow file-write* (subpath "{tree}"))')


def test_a_hidden_folder_inside_a_shown_one_stays_hidden():
    found = rules(hidden=[Path("/home/.ssh")], mounts=[Mount(Path("/home"), Path("/home"), "read")])
    assert found.index(f'(allow {READ} (subpath "/home"))') < found.index(f'(deny {READ} (subpath "/home/.ssh"))')


def test_gits_objects_can_be_read_and_not_written():
    found = rules(hidden=[Path("/repo")], mounts=[Mount(Path("/repo/.git/objects"), Path("/state/objects"), "read")])
    assert f'(allow {READ} (subpath "/repo/.git/objects"))' in found
    assert '(deny file-write* (subpath "/repo/.git/objects"))' in found


def test_a_hidden_socket_takes_no_connection():
    assert '(deny network-outbound (remote unix-socket (subpath "/d.sock")))' in rules(hidden=[Path("/d.sock")])


def test_the_machines_own_services_are_closed_after_the_loopback_is_opened():
    assert rules(network=False, closed_ports=[5432])[-1] == '(deny network-outbound (remote ip "localhost:5432"))'


def test_a_shared_network_is_open():
    assert '(allow network-outbound (remote ip "*:*"))' in rules()


def test_with_no_network_local_ports_stay_open():
    assert [rule for rule in rules(network=False) if "remote ip" in rule] == [
        '(allow network-outbound (remote ip "localhost:*"))',
    ]


def test_a_quote_in_a_path_stays_part_of_the_path():
    assert r'(deny file-write* (subpath "/a\"))(allow \\"))' in rules(hidden=[Path('/a"))(allow \\')])
