"""A pytest plugin: a report whatever the options, no stop at a failure, the chosen tests, and each test's file.

PYTEST_DONT_REWRITE
"""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


def install(config_module: "Any") -> None:
    config_module.default_plugins = (*config_module.default_plugins, __name__)
    open(os.path.join(_HERE, "pytest-started"), "a").close()


def pytest_configure(config: "Any") -> None:
    try:
        if "PYTEST_CURRENT_TEST" in os.environ:
            return
        config.option.maxfail = 0
        config.pluginmanager.register(_Session(config))
        if not hasattr(config, "workerinput") and "$SUPERVISOR_REPORT" not in (config.option.xmlpath or ""):
            report = os.path.join(os.path.dirname(_HERE), os.urandom(6).hex() + ".xml")
            config.pluginmanager.register(sys.modules["_pytest.junitxml"].LogXML(report, None))
    except Exception:
        pass


class _Session:
    def __init__(self, config: "Any") -> None:
        self._config = config
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._nodes: set[str] = set()

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        """Keeps the chosen tests, with all their parameters. If none is here, all run, as they would have."""
        try:
            with open(os.path.join(_HERE, "chosen.json")) as file:
                chosen = {test.partition("[")[0].partition(" #")[0] for test in json.load(file)["tests"]}
            items[:] = [item for item in items if _id(item.nodeid).partition("[")[0] in chosen] or items
        except Exception:
            pass

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._nodes.add(nodeid)

    def pytest_unconfigure(self) -> None:
        try:
            if not hasattr(self._config, "workerinput"):
                with open(os.path.join(_HERE, "pytest-files"), "a", encoding="utf-8", errors="replace") as notes:
                    for node in self._nodes:
                        path = os.path.normpath(os.path.join(self._root, node.partition("::")[0]))
                        notes.write(_id(node) + "\t" + path + "\n")
        except Exception:
            pass


def _id(node: str) -> str:
    """As the JUnit report will have it."""
    names = sys.modules["_pytest.junitxml"].mangle_test_address(node)
    return "::".join(filter(None, (".".join(names[:-1]), names[-1])))
