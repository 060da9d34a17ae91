# Reports what RSpec ran, keeps it going past a failure, and runs only the files of the chosen examples.
# `support/shim_reports.py` describes the report.
module SupervisorRSpec
  HERE = File.dirname(__FILE__)
  REPORT = File.join(HERE, '..', "rspec-#{Process.pid}-#{Random.new_seed.to_s(16)[0, 12]}.json")
  SET_UP = /in [`'](?:.*#)?run_before_(?:example|context_hooks)'/

  @errors = [] # those outside any example

  class << self
    attr_reader :errors

    def install
      write(finished: false)
      ENV['SUPERVISOR_IN_TEST'] = '1'
      # `.rspec` may have required a helper, which failed before this file was loaded.
      errors << { outcome: 'unloaded', name: 'a required file' } if RSpec.world.non_example_failure
      RSpec::Core::Reporter.prepend(Reporter)
      RSpec::Core::Runner.prepend(Runner)
    end

    # Loading the json library could activate another version than the project's Gemfile asks for.
    def json(value)
      case value
      when Hash then "{#{value.map { |key, each| "#{json(key.to_s)}:#{json(each)}" }.join(',')}}"
      when Array then "[#{value.map { |each| json(each) }.join(',')}]"
      when String
        text = value.dup.force_encoding('UTF-8').scrub
        "\"#{text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) }}\""
      else value.to_s
      end
    end

    def write(report)
      File.binwrite(REPORT, json(report))
    end

    def file_of(group)
      File.expand_path(group.metadata[:rerun_file_path] || group.metadata[:file_path])
    end

    def keep_chosen(groups)
      list = File.join(HERE, 'rspec-chosen')
      chosen = File.exist?(list) ? File.readlines(list, chomp: true) : []
      kept = groups.select { |group| chosen.any? { |path| file_of(group).end_with?("/#{path}") } }
      kept.empty? ? groups : kept
    end

    def entry(example)
      result = example.execution_result
      entry = { file: file_of(example.example_group.parent_groups.last), name: name_of(example) }
      return entry.merge(outcome: 'passed') if result.status == :passed && !RSpec.configuration.dry_run?
      return entry.merge(outcome: 'skipped', message: result.pending_message.to_s) unless result.status == :failed

      in_set_up = Array(result.exception.backtrace).any? { |frame| frame =~ SET_UP }
      entry.merge(outcome: in_set_up ? 'error' : 'failed', **describe(result.exception))
    end

    # RSpec words an example such as `it { is_expected.to eq 3 }` by how far it got, so those are numbered instead.
    def name_of(example)
      group = example.example_group
      unnamed = group.examples.select { |other| other.metadata[:description_args].empty? }
      place = unnamed.index(example)
      "#{group.metadata[:full_description]} #{place ? "(example #{place + 1})" : example.metadata[:description_args].first}"
    end

    def describe(error)
      message = error.message.to_s.scrub.split.join(' ')[0, 2000]
      frame = Array(error.backtrace).find { |each| each !~ %r{/lib/rspec/} }
      { message: "#{error.class}: #{message}", details: "#{frame}: #{message} (#{error.class})" }
    end
  end

  module Reporter
    def fail_fast_limit_met?
      false
    end

    def notify_non_example_exception(error, context)
      file = context[/while loading (.+?\.rb)\./, 1]
      where = file ? { file: File.expand_path(file) } : { name: context.lines.first.strip }
      SupervisorRSpec.errors << { outcome: 'unloaded', **where, **SupervisorRSpec.describe(error) }
      super
    end

    # RSpec comes here even after a call of `exit`, and runs no example once a file has failed to load.
    def finish
      super
    ensure
      ran = examples.select { |example| example.execution_result.status }
      whole = $!.nil? && !RSpec.world.wants_to_quit
      SupervisorRSpec.write(finished: whole, entries: SupervisorRSpec.errors + ran.map { |e| SupervisorRSpec.entry(e) })
      ENV.delete('SUPERVISOR_IN_TEST')
    end
  end

  module Runner
    def run_specs(groups)
      code = super(SupervisorRSpec.keep_chosen(groups))
      return code unless File.exist?(File.join(HERE, 'past-failures')) && RSpec.configuration.reporter.failed_examples.any?

      File.write(File.join(HERE, 'went-on'), '')
      0
    end
  end

  # An RSpec that a test starts is that test's business, and may well be meant to fail.
  install unless ENV['SUPERVISOR_IN_TEST'] || ENV['PYTEST_CURRENT_TEST']
end
