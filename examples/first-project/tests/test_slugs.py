from slugs import shorten, slugify


def test_words_are_joined():
    assert slugify("Hello World") == "hello-world"


def test_punctuation_leaves_no_stray_hyphens():
    assert slugify("Hello, World!") == "hello-world"


def test_shorten_keeps_whole_words():
    assert shorten("hello-wide-world", 12) == "hello-wide"
