// Loaded by each node that a check starts. It waits for a test framework, and then hands over to that one's shim.
// The shims watch from inside the framework and add no reporter, so the user's own reporters work as they always do.
'use strict'
const fs = require('fs')
const Module = require('module')
const path = require('path')

// A framework that a test starts is that test's business, and may well be meant to fail.
const insideATest = process.env.SUPERVISOR_IN_TEST || process.env.PYTEST_CURRENT_TEST

// The wrapper that restores NODE_OPTIONS leaves PATH as it starts node. npm's scripts need it again.
function keepWrapperOnPath() {
  const folder = path.join(__dirname, 'wrappers', 'node')
  if (fs.existsSync(folder)) process.env.PATH = folder + path.delimiter + process.env.PATH
}

function watchModules() {
  const load = Module._load
  Module._load = function (request) {
    const loaded = load.apply(this, arguments)
    if (request === '@jest/core') return require('./jest.cjs').watched(loaded)
    if (typeof loaded === 'function' && /(^|\/)mocha(\.c?js)?$/.test(request)) require('./mocha.cjs').watch(loaded)
    return loaded
  }
}

if (!insideATest && require('worker_threads').isMainThread) {
  keepWrapperOnPath()
  require('./node_test.cjs').watch()
  if (/vitest(\.mjs)?$/.test(process.argv[1] || '')) require('./vitest.cjs').watch()
  watchModules()
}
