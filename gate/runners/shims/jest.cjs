// Every way to start jest ends in `runCLI` of @jest/core, which returns all the results.
'use strict'
const { begin, describe, goesOn, hasFailure, keepChosen } = require('./report.cjs')

const standIns = new WeakMap()
let running = false
let finish = null

// The module's exports cannot be assigned to, so its users get a copy.
function watched(core) {
  if (typeof core.runCLI !== 'function' || !core.SearchSource) return core
  if (!standIns.has(core)) {
    watchSearch(core.SearchSource.prototype)
    const copy = { ...core, runCLI: (argv, ...rest) => runCLI(core, argv, rest) }
    standIns.set(core, Object.defineProperty(copy, '__esModule', { value: true }))
  }
  return standIns.get(core)
}

// The report begins here and not in `runCLI`, where `--clearCache` and `--showConfig` rightly exit with no test run.
function watchSearch(search) {
  const getTestPaths = search.getTestPaths
  search.getTestPaths = async function (...args) {
    const found = await getTestPaths.apply(this, args)
    if (!running) return found
    finish = finish || begin('jest')
    return { ...found, tests: keepChosen(found.tests, test => test.path) }
  }
}

async function runCLI(core, argv, rest) {
  if (running || argv.listTests) return core.runCLI(argv, ...rest)
  running = true
  try {
    const outcome = await core.runCLI({ ...argv, bail: 0 }, ...rest)
    if (finish) {
      const entries = outcome.results.testResults.flatMap(entriesOf)
      finish(entries)
      if (goesOn(hasFailure(entries))) outcome.results.success = true
    }
    return outcome
  } finally {
    running = false
    finish = null
  }
}

function entriesOf(result) {
  const file = result.testFilePath
  const entries = result.testResults.map(test => ({
    file,
    name: [...test.ancestorTitles, test.title].join(' > '),
    outcome: outcomeOf(test),
    ...describe(test.failureMessages[0]),
  }))
  if (result.testExecError) {
    const name = entries.length ? 'outside its tests' : ''
    entries.push({ file, name, outcome: 'unloaded', ...describe(result.testExecError) })
  }
  return entries
}

function outcomeOf(test) {
  if (test.status === 'failed') return 'failed'
  return test.status === 'passed' && !test.failing ? 'passed' : 'skipped'
}

module.exports = { watched }
