"""What a confined command can connect to. The machine's services are servers that the test starts on the loopback."""

import socket

import pytest
from confined import Confined
from servers import Site

from gate.plan import Review


@pytest.fixture
def site():
    with Site({"/": "marker-page"}) as made:
        yield made


@pytest.fixture(autouse=True)
def index(project):
    """Takes the place of the real one, so that no test here asks that."""
    with Site() as made:
        project.env["PIP_INDEX_URL"] = f"{made.url}/simple"
        yield made


def fetch(url):
    return f"python -c 'import urllib.request as r; print(r.urlopen(\"{url}\", timeout=20).read().decode())'"


def test_a_command_has_a_loopback_of_its_own(project, site):
    confined = Confined(project)
    assert "Connection refused" in confined.attempt(fetch(site.url))[1] and not site.asked
    confined.output(f"python -c 'import socket; socket.create_server((\"127.0.0.1\", {site.port}))'")
    assert not confined.checkouts.commands_can_collide


def test_a_local_port_in_reach_is_forwarded_and_commands_then_take_turns(project, site):
    confined = Confined(project, reach=[f"localhost:{site.port}"])
    assert confined.output(fetch(f"http://localhost:{site.port}")) == "marker-page"
    assert confined.checkouts.commands_can_collide and confined.checkouts.check_jobs == 1


def test_a_host_in_reach_is_resolved_for_a_client_that_knows_no_proxy(project):
    assert Confined(project, reach=["db.invalid:5432"]).output("getent hosts db.invalid").startswith("127.99.0.1")


def test_a_lent_socket_makes_commands_take_turns(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with socket.create_server(str(folder / "db"), family=socket.AF_UNIX):
        assert Confined(project, lend=[str(folder)]).checkouts.commands_can_collide


def test_the_hosts_network_is_the_whole_of_it(project, site):
    assert Confined(project, network="host").output(fetch(site.url)) == "marker-page"


@pytest.mark.parametrize("settings", [{"network": "none"}, {"strict": True}])
def test_no_network_is_not_even_the_index(project, index, site, settings):
    confined = Confined(project, reach=[f"localhost:{site.port}"], **settings)
    assert confined.attempt(f"{fetch(index.url)} || {fetch(site.url)}")[0] == 1 and not index.asked + site.asked


@pytest.mark.parametrize("package", ["pip", "private"])
def test_an_index_leads_to_its_files_on_a_second_host(project, index, site, package):
    """An index that lacks our example page is learnt from the page that the command asks for."""
    index.pages[f"/simple/{package}/"] = f'<a href="{site.url}/">'
    command = f"{fetch(f'{index.url}/simple/{package}/')} && {fetch(site.url)}"
    assert Confined(project).output(command).endswith("marker-page")


def test_what_was_refused_is_noted_and_a_decoy_forwards_nothing(project, site):
    confined = Confined(project)
    network = confined.checkouts.network
    assert "403" in confined.attempt(fetch("http://api.invalid/"))[1] and network.refused() == ["api.invalid"]
    with network.decoys():
        confined.attempt(fetch(site.url))
    assert network.refused() == [f"localhost:{site.port}"] and not site.asked


@pytest.mark.parametrize("is_review", [False, True])
def test_only_setup_outside_a_review_may_reach_public_addresses(project, site, is_review):
    """The user's own proxy stands for the internet."""
    site.pages["http://93.184.216.34/"] = "marker-public"
    project.env["http_proxy"] = site.url
    review = Review(ref="HEAD", commit=project.git("rev-parse", "HEAD")) if is_review else None
    confined = Confined(project, setup=f"{fetch('http://93.184.216.34/')} > got 2>&1; true", review=review)
    assert ("403" if is_review else "marker-public") in confined.output("cat got")
    assert "403" in confined.attempt(fetch("http://93.184.216.34/"))[1]
