// vitest exports no way to its `Vitest` class, and a reporter named on the command line would replace the user's own.
// So the module that defines the class gains a last line, which hands the class to `watchClass`.
'use strict'
const { begin, chosenFiles, describe, goesOn, hasFailure } = require('./report.cjs')

const HOOKS = `export async function load(url, context, nextLoad) {
  const loaded = await nextLoad(url, context)
  if (!url.includes('/vitest/dist/') || !/^(class Vitest|var Vitest = class) [{]/m.test(loaded.source)) return loaded
  return { ...loaded, source: loaded.source + '\\n;globalThis[Symbol.for("supervisor.vitest")]?.(Vitest)' }
}`

function watch() {
  const { register } = require('module')
  if (!register) return // before node 18.19
  globalThis[Symbol.for('supervisor.vitest')] = watchClass
  register(`data:text/javascript,${encodeURIComponent(HOOKS)}`)
}

function watchClass(Vitest) {
  const start = Vitest.prototype.start
  Vitest.prototype.start = async function (filters = []) {
    const finish = begin('vitest')
    for (const project of [this, ...(this.projects || [])]) project.config.bail = 0
    try {
      return await start.call(this, chosenAmong(filters, this.config.root))
    } finally {
      const strays = this.config.dangerouslyIgnoreUnhandledErrors ? [] : this.state.getUnhandledErrors()
      const unhandled = strays.map(error => ({ name: 'an unhandled error', outcome: 'unloaded', ...describe(error) }))
      const entries = [...this.state.getFiles().flatMap(file => entriesOf(file, file.filepath, [])), ...unhandled]
      finish(entries)
      if (goesOn(hasFailure(entries))) process.exitCode = 0
    }
  }
}

// The chosen files that this run would have included, or else its own filters.
function chosenAmong(filters, root) {
  const included = file => file.startsWith(`${root}/`) && (!filters.length || filters.some(part => file.includes(part)))
  const chosen = [...chosenFiles()].filter(included)
  return chosen.length ? chosen : filters
}

// For a file, a suite or a test. A file has no titles.
function entriesOf(task, file, titles) {
  const { state, errors = [], note } = task.result || {}
  const entry = { file, name: titles.join(' > '), ...describe(errors[0]) }
  if (!task.tasks) {
    if (state === 'fail') return [{ ...entry, outcome: 'failed' }]
    return [{ ...entry, message: note || '', outcome: state === 'pass' && !task.fails ? 'passed' : 'skipped' }]
  }
  const inner = task.tasks.flatMap(child => entriesOf(child, file, [...titles, child.name]))
  return errors.length ? [...inner, { ...entry, outcome: 'unloaded' }] : inner
}

module.exports = { watch }
