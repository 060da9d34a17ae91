// node:test emits its events on a readable stream, in the process of each test file, before any reporter sees them.
// Adding a reporter instead would replace the default one, and break a command that names its own.
'use strict'
const path = require('path')
const { Readable } = require('stream')
const { begin, chosenFiles, describe, goesOn, hasFailure } = require('./report.cjs')

const file = path.resolve(process.argv[1] || '')
const entries = []
const titles = [] // of the test that was last begun, and of those around it
let finish = null
let unfinished = 0
let thrown = null
let ranToItsEnd = false
let isParent = false // of the processes that run the test files
let childFailed = false

function watch() {
  const inOneProcess = process.execArgv.some(option => option.endsWith('isolation=none'))
  if (process.env.NODE_TEST_CONTEXT) {
    const chosen = chosenFiles()
    if (chosen.size && !chosen.has(file)) process.exit(0)
    beginReport()
  } else if (process.execArgv.includes('--test') && !inOneProcess) {
    isParent = true
    process.on('exit', () => goesOn(childFailed) && (process.exitCode = 0))
  }
  Object.defineProperty(Readable.prototype, 'emit', { value: emit, writable: true, configurable: true })
}

function emit(type, data) {
  if (typeof type === 'string' && type.startsWith('test:') && data && 'nesting' in data) notice(type, data)
  return Object.getPrototypeOf(Readable.prototype).emit.apply(this, arguments)
}

function beginReport() {
  finish = begin('node_test')
  process.on('uncaughtExceptionMonitor', error => (thrown = thrown || error))
  process.on('beforeExit', () => (ranToItsEnd = true))
  process.on('exit', code => {
    finish([...entries, ...entryForTheFile(code)])
    if (!process.env.NODE_TEST_CONTEXT && ranToItsEnd && goesOn(hasFailure(entries))) process.exitCode = 0
  })
}

function notice(type, test) {
  if (isParent) {
    childFailed = childFailed || (type === 'test:fail' && !test.todo) // the children report the rest themselves
    return
  }
  // A script that calls `run()` from node:test has a test for each file, and leaves the reporting to those.
  if (!finish && test.file !== file && test.file === path.resolve(String(test.name))) delete Readable.prototype.emit
  else if (!finish) beginReport()
  if (type === 'test:enqueue') unfinished += 1
  if (type === 'test:start') titles.splice(test.nesting, Infinity, test.name)
  if (type === 'test:pass' || type === 'test:fail') {
    unfinished -= 1
    record(test, type === 'test:pass')
  }
}

function record(test, passed) {
  const { error, type } = test.details || {}
  const name = [...titles.slice(0, test.nesting), test.name].join(' > ')
  const home = process.argv[1] && !process.execArgv.includes('--test') ? file : test.file || file
  const entry = { file: home, name, ...describe(error && (error.cause || error)) }
  const failureType = error && error.failureType
  const excuse = [test.skip, test.todo, passed && test.expectFailure].find(reason => reason !== undefined && reason !== false)
  if (excuse !== undefined) {
    entries.push({ ...entry, outcome: 'skipped', message: excuse === true ? '' : String(excuse) })
  } else if (type === 'suite') {
    if (!passed && failureType !== 'subtestsFailed') entries.push({ ...entry, outcome: 'unloaded' })
  } else if (passed) {
    entries.push({ ...entry, outcome: 'passed' })
  } else {
    const failedByOthers = ['hookFailed', 'cancelledByParent', 'subtestsFailed'].includes(failureType)
    entries.push({ ...entry, outcome: failedByOthers ? 'error' : 'failed' })
  }
}

// node counts a file with no test in it as one test, which fails by throwing.
function entryForTheFile(code) {
  if (unfinished > 0) return [{ file, outcome: 'unloaded', message: 'it ended before its tests did', ...describe(thrown) }]
  if (hasFailure(entries)) return []
  if (code) return [{ file, outcome: 'unloaded', is_script: true, message: `it exited ${code}`, ...describe(thrown) }]
  return entries.length || !ranToItsEnd ? [] : [{ file, name: '*', outcome: 'passed' }]
}

module.exports = { watch }
