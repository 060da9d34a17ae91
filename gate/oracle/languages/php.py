"""PHP: PHPUnit's and Pest's markers, and `composer.json`."""

from collections.abc import Collection

from gate.oracle.languages.language import Language
from gate.oracle.languages.reading import Steering, json_object


def _composer_json(text: str, programs: Collection[str]) -> Steering:
    return {
        key: value for key, value in json_object(text).items() if key in ("scripts", "repositories", "autoload-dev")
    }


class Php(Language):
    suffixes = ("php",)
    manifests = {"composer.json": _composer_json}

    test_start = r"(?:public )?function test|#\[Test\]|(?:it|test)\("
    skip_marker = r"\bmarkTest(?:Skipped|Incomplete)\b|->(?:skip|only|todo)\(\s*[\")]"
