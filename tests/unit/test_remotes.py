import pytest

from supervisor.engine.forge.remotes import Address, parse_address


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("git@Forge.example:team/shop.git", Address("forge.example", "team", "shop", True)),
        ("work:team/shop", Address("work", "team", "shop", True)),
        ("ssh://git@forge.example:2222/group/team/shop.git", Address("forge.example", "group/team", "shop", True)),
        ("https://me:word@forge.example:8443/team/shop.git/", Address("forge.example", "team", "shop", False)),
        ("/srv/git/a:b.git", None),
        ("../shop.git", None),
        ("file:///srv/shop.git", None),
        ("ssh://-option/team/shop", None),
        ("https://[broken/team/shop", None),
    ],
)
def test_a_remotes_url_gives_its_forge_and_repository(url, address):
    assert parse_address(url) == address
