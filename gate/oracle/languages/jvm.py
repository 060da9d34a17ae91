"""Java, Kotlin, Scala and Groovy: JUnit's and TestNG's markers, and Maven's and Gradle's build files."""

import re
from collections.abc import Collection

from gate.oracle.languages.language import Language
from gate.oracle.languages.reading import Steering, code_lines, unless_empty

_GRADLE_INERT = re.compile(
    r"(?:version|group|description)\s*=?\s*['\"][^'\"]*['\"]|dependencies\s*\{|\}"
    r"|(?:\w*(?:[iI]mplementation|[aA]pi|Only|Processor)|kapt|ksp)[\s(]+(?:platform\()?"
    r"(?:['\"][^'\"]+['\"]|libs\.[\w.]+)\)*"
)


def _pom_xml(text: str, programs: Collection[str]) -> Steering:
    text = re.sub(r"<version>[^<]*</version>", "", "".join(text.split()))
    parts: Steering = {}
    for tag in ("build", "profiles", "modules", "repositories", "pluginRepositories"):
        parts |= unless_empty(tag, text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0])
    switches = re.findall(r"<([\w.-]{1,80})>([^<]*)", text)
    steering = re.compile(r"(?!.*version)(?:.*(?:skip|test|surefire|groups|argline|systempath))", re.IGNORECASE)
    return parts | unless_empty("properties", [switch for switch in switches if steering.match(switch[0])])


def _gradle(text: str, programs: Collection[str]) -> Steering:
    return unless_empty("build logic", [line for line in code_lines(text, "//") if not _GRADLE_INERT.fullmatch(line)])


class Jvm(Language):
    suffixes = ("java", "kt", "scala", "groovy")
    manifests = {"pom.xml": _pom_xml, "build.gradle": _gradle, "build.gradle.kts": _gradle}

    test_start = r"@(?:Parameterized)?Test\b"
    skip_marker = (
        r"@(?:[\w.]+\.)?(?:Disabled\w*|Ignore(?:If|Rest)?|Enabled(?:If|On|For)\w*|PendingFeature)\b"
        r"|\bassum(?:e(?:True|False|That|NotNull)|ingThat)\s*\(|@Test\s*\(.*\benabled\s*=\s*false"
        r"|\b(?:SkipException|Assumptions\.abort)\b"
    )
