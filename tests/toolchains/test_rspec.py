"""RSpec has an inventory with no configuration, on the real tool."""

import bench
import pytest
from tools import needs

UNREACHED = "it failed before it reached the code"
MISTAKE = "it has a mistake of its own"
SUMS = """RSpec.describe 'sums' do
  it('halves') { expect(half(4)).to eq 2 }
  it('adds "é"') {}
  xit('rounds') {}
  it('is pending') { pending 'later'; raise }
  context('of none') { it { expect(0).to eq 0 } }
end
"""
EXPECTED = {
    "spec/sums_spec.rb::sums halves": "failed",
    'spec/sums_spec.rb::sums adds "é"': "passed",
    "spec/sums_spec.rb::sums rounds": "skipped",
    "spec/sums_spec.rb::sums is pending": "skipped",
    "spec/sums_spec.rb::sums of none (example 1)": "passed",
    "spec/tax_spec.rb::tax works": "passed",
}


@pytest.fixture
def gem(project):
    needs(project, "rspec", "bundle")
    project.commit(
        {
            ".gitignore": "Gemfile.lock\n",
            ".rspec": "--require calc\n",
            "Gemfile": "gem 'rspec'\n",
            "lib/calc.rb": "def half(n) = n / 3\ndef broken = undefined_in_the_source\n",
            "spec/sums_spec.rb": SUMS,
            "spec/tax_spec.rb": "RSpec.describe('tax') { it('works') {} }\n",
        }
    )
    return project


def test_each_example_is_listed_with_its_file(gem):
    result = bench.run(gem, "bundle exec rspec --fail-fast --format documentation")
    assert result.inventory.tests == EXPECTED
    assert result.inventory.files == {test: test.partition("::")[0] for test in EXPECTED}
    assert "halves (FAILED - 1)" in result.excerpt


def test_only_the_files_of_the_chosen_examples_run(gem):
    chosen = "spec/tax_spec.rb::tax works"
    assert bench.run(gem, "rspec", only=[chosen]).inventory.tests == {chosen: "passed"}


def test_the_command_goes_on_past_a_failure(gem):
    assert bench.past_failures(gem, "rspec").tests == EXPECTED


@pytest.mark.parametrize("source", ["exit 0\n", "def half(n) = exit(0)\n"])
def test_source_that_exits_with_0_is_not_green(gem, source):
    gem.commit({".rspec": "", "lib/calc.rb": source, "spec/sums_spec.rb": f"require 'calc'\n{SUMS}"})
    assert bench.run(gem, "rspec").why


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        ("it('fails') { expect(half(4)).to eq 2 }", "failed"),
        ("it('fails') { broken }", "failed"),
        ("it('fails') { undefined_in_the_test(1) }", MISTAKE),
        ("it('fails') { Undefined }", MISTAKE),
        ("it('fails') { ( }", UNREACHED),
        ("require 'no_such_gem'", UNREACHED),
        ("it('fails') { require 'no_such_gem' }", UNREACHED),
        ("before { raise }; it('fails') {}", UNREACHED),
    ],
)
def test_a_reproduction_counts_only_if_it_fails_in_the_code(gem, content, verdict):
    spec = f"RSpec.describe 'bug' do\n  {content}\nend\n"
    assert bench.trial(gem, "rspec spec/bug_spec.rb", "spec/bug_spec.rb", spec) == verdict


@pytest.mark.parametrize("command", ["bundle exec rspec bug.rb", "bundle exec ruby bug.rb"])
def test_a_gem_that_bundler_lacks_proves_no_bug(gem, command):
    gem.commit({"Gemfile": "gem 'rspec'\ngem 'no_such_gem'\n"})
    assert bench.trial(gem, command, "bug.rb", "raise\n") == UNREACHED


@pytest.mark.parametrize(
    ("script", "verdict"),
    [("raise 'wrong'", "failed"), ("(", UNREACHED), ("require 'no_such_gem'", UNREACHED), ("undefined", MISTAKE)],
)
def test_a_plain_ruby_script_is_judged_by_its_error(gem, script, verdict):
    assert bench.trial(gem, "ruby bug.rb", "bug.rb", f"{script}\n") == verdict
