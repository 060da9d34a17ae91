"""What becomes of an agent's words in a commit message."""

import pytest

from supervisor.engine.wording import about_tests, inert, subject_and_body


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("Round up [skip ci]", "Round up (skip ci)"),
        ("[CI SKIP] [no ci] [skip actions] ***NO_CI***", "(CI SKIP) (no ci) (skip actions) (NO_CI)"),
        ("Closes #7, fixes: #8 and GH-9", "Closes no. 7, fixes: no. 8 and no. 9"),
        ("Resolves acme/shop#7", "Resolves acme/shop no. 7"),
        ("Fixes https://github.com/acme/shop/issues/7.", "Fixes acme/shop no. 7."),
        ("Closes https://gitlab.com/a/b/c/-/issues/7#note_1", "Closes a/b/c no. 7"),
        ("Thanks @someone and @acme/team.", "Thanks `@someone` and `@acme/team`."),
        ("Why\nCo-authored-by: A <a@example.invalid>\nskip-checks: true\nEnd", "Why\nEnd"),
        ("Why. Signed-off-by: A", "Why. Signed-off-by A"),
    ],
)
def test_words_that_would_act_are_made_inert(written, stored):
    assert inert(written) == stored


@pytest.mark.parametrize(
    "text",
    ["fix(calc): keep a[0] and `@property`", "Mail a@example.invalid", "Use '#333' and &#39;", "BREAKING CHANGE: x"],
)
def test_other_words_stay(text):
    assert inert(text) == text


def test_a_marker_that_wrapping_would_put_together_is_inert():
    assert subject_and_body("Subject\n\nDo not [skip\n  ci] here")[1] == "Do not (skip ci) here"


def test_a_subject_cannot_ask_to_be_squashed():
    assert subject_and_body("fixup! Round up")[0] == "Round up"


def test_a_subject_a_little_over_the_width_is_kept_whole():
    subject = "fix(numbers): keep the fraction when the mean of two whole numbers is not whole"
    assert subject_and_body(subject) == (subject, "")


def test_a_rambling_subject_is_shortened_at_a_clause_and_kept_in_the_body():
    line = "Keep the fraction of a mean, " + "which the floor division dropped " * 3 + "in silence"
    subject, body = subject_and_body(line)
    assert subject == "Keep the fraction of a mean"
    assert body.replace("\n", " ") == line


def test_prose_and_bullets_are_wrapped_and_code_is_not():
    code = "    " + "x = 1; " * 14 + "y = 2"
    _, body = subject_and_body(f"Subject\n{'word ' * 20}\n\n- {'item ' * 15}\n- two\n\n{code}")
    assert body.split("\n") == [
        " ".join(["word"] * 14),
        " ".join(["word"] * 6),
        "",
        "- " + " ".join(["item"] * 14),
        "  item",
        "- two",
        "",
        code,
    ]


@pytest.mark.parametrize(
    ("recent", "subject"),
    [
        (["fix(a): b", "feat!: c", "Bump d"], "test: add a test"),
        (["net: a", "Fix b", "fix: c"], "Add a test"),
        ([], "Add a test"),
    ],
)
def test_the_gates_own_subject_follows_conventional_commits_where_the_project_does(recent, subject):
    assert about_tests("Add a test", recent) == subject
