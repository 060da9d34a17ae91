// Listens to the runner that `Mocha#run` returns. With `--parallel` that one repeats its workers' events.
'use strict'
const { begin, describe, goesOn, keepChosen } = require('./report.cjs')

const watched = new WeakSet()
let owner = null // the Mocha that is being reported; any other belongs to one of its tests
let finish = null

function watch(Mocha) {
  const mocha = Mocha.prototype
  if (!mocha || !mocha.run || !mocha.loadFiles || watched.has(mocha)) return
  watched.add(mocha)
  const { loadFilesAsync, run } = mocha

  // A file that fails to load ends the process before `run`, and must leave an unfinished report.
  mocha.loadFilesAsync = function (...args) {
    adopt(this)
    return loadFilesAsync.apply(this, args)
  }

  mocha.run = function (done) {
    if (!adopt(this)) return run.call(this, done)
    // Every file is still loaded, since any of them may add a root hook.
    this.suite.suites = keepChosen(this.suite.suites, suite => suite.file)
    const runner = run.call(this, done && (failures => done(goesOn(failures > 0) ? 0 : failures)))
    listen(runner)
    return runner
  }
}

// Starts reporting on this Mocha, unless another is being reported. Returns whether it is the one.
function adopt(mocha) {
  if (!owner) {
    owner = mocha
    finish = begin('mocha')
    mocha.bail(false)
    mocha.options.bail = false // which is what its workers are given
  }
  return owner === mocha
}

function listen(runner) {
  const entries = []
  const add = (test, outcome, error) => {
    entries.push({ file: test.file || '', name: test.titlePath().join(' > '), outcome, ...describe(error) })
  }
  runner.on('pass', test => add(test, 'passed'))
  runner.on('pending', test => add(test, 'skipped'))
  runner.on('fail', (test, error) => add(test, test.type === 'test' ? 'failed' : 'unloaded', error))
  runner.prependOnceListener('end', () => {
    owner = null
    finish(entries)
  })
}

module.exports = { watch }
