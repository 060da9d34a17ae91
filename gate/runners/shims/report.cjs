// What the shims for node share. `support/shim_reports.py` describes the report.
'use strict'
const path = require('path')
// Taken now, since a test may replace them with mocks.
const { existsSync, readFileSync, writeFileSync } = require('fs')
const { stringify } = JSON

// Says that tests have begun, and returns the function to call with their entries when they have ended.
function begin(runner) {
  const name = `${runner}-${process.pid}-${require('crypto').randomBytes(6).toString('hex')}.json`
  const file = path.join(__dirname, '..', name)
  const write = report => {
    try {
      writeFileSync(file, stringify(report, wellFormed))
    } catch {} // as under node's permission model: the check then has no inventory
  }
  write({ finished: false })
  process.env.SUPERVISOR_IN_TEST = '1'
  return entries => {
    delete process.env.SUPERVISOR_IN_TEST
    write({ finished: true, entries })
  }
}

// Half of a surrogate pair, as in a test's title, would make the whole report unreadable.
function wellFormed(_key, value) {
  return typeof value === 'string' ? Buffer.from(value).toString() : value
}

// Whether the framework should now exit 0 although tests have failed, so that the command's later steps run.
function goesOn(testsFailed) {
  if (!testsFailed || !existsSync(path.join(__dirname, 'past-failures'))) return false
  writeFileSync(path.join(__dirname, 'went-on'), '')
  return true
}

function hasFailure(entries) {
  return entries.some(entry => entry.outcome !== 'passed' && entry.outcome !== 'skipped')
}

// An entry's `message` and `details`, from an error or from the text of one.
function describe(error) {
  if (error === undefined || error === null) return {}
  const heading = typeof error.message === 'string' ? `${error.name || 'Error'}: ${error.message}` : ''
  const text = typeof error === 'object' ? error.stack || heading || require('util').inspect(error) : String(error)
  const details = String(text).replace(/\x1b\[[0-9;]*m/g, '').slice(0, 8000)
  return { message: heading.replace(/\x1b\[[0-9;]*m/g, '') || details, details }
}

// The files that hold the chosen tests; empty if all tests are to run.
function chosenFiles() {
  const list = path.join(__dirname, 'chosen.json')
  if (!existsSync(list)) return new Set()
  const { tests, roots } = JSON.parse(readFileSync(list, 'utf8'))
  const files = tests.flatMap(test => roots.map(root => path.join(root, test.split('::')[0])))
  return new Set(files.filter(file => existsSync(file)))
}

// Those of the items that are in a chosen file. If none is, all of them: they run as they would have.
function keepChosen(items, fileOf) {
  const chosen = chosenFiles()
  const kept = items.filter(item => chosen.has(fileOf(item)))
  return kept.length ? kept : items
}

module.exports = { begin, chosenFiles, describe, goesOn, hasFailure, keepChosen }
