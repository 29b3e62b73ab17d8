// Node loads this before anything else, in each process and thread of the runner.
'use strict'
const Module = require('node:module')
const path = require('node:path')
const access = require('./access.cjs')
const { own, request, scratch, write } = require('./record.cjs')
const scripts = require('./scripts.cjs')

/** @type {{ enableCompileCache?: () => void, flushCompileCache?: () => void }} */
const { enableCompileCache, flushCompileCache } = /** @type {object} */ (Module)
const { env } = process
let reports = 0

/** Makes this a process that runs tests. Those that a test starts are left as the plain runner would leave them. */
function join() {
  write({ joined: true })
  const options = env.NODE_OPTIONS?.replaceAll(` --require ${JSON.stringify(__filename)}`, '')
  if (options) env.NODE_OPTIONS = options
  else delete env.NODE_OPTIONS
  if (env.PATH) env.PATH = env.PATH.replace(path.join(scratch, 'bin') + path.delimiter, '')
  if (request.runner === 'vitest' && /--(import|(experimental-)?loader)\b/.test(`${options} ${process.execArgv}`)) scripts.noteNative()
  scripts.startCounting()
}

/** From now on, what is read belongs to a test file. */
function begin() {
  access.state.test ??= { files: new Set(), lists: new Set(), variables: new Set(), traits: new Set() }
}

/**
 * Reports what a test file has done.
 * @param {string} testPath
 * @param {boolean} fresh whether the next file gets a context of its own
 */
function report(testPath, fresh) {
  const { state } = access
  state.inside = true
  try {
    const read = Object.entries(state.test ?? {}).map(([kind, names]) => [kind, [...names]])
    write({ observed: own(testPath), scripts: scripts.take(), ...Object.fromEntries(read) })
    if (request.runner === 'jest' && reports++ === 0) scripts.noteNative()
    flushCompileCache?.() // a worker is ended by a signal
  } finally {
    state.inside = false
  }
  if (!fresh) return
  scripts.forget()
  state.test = undefined
}

const observer = { begin, join, report, noteNative: scripts.noteNative }

// Installed packages are most of what each worker compiles. Node checks this cache against their text.
// A function from the cache has no counter once it is optimised, so under mocha a later test file could run it unseen.
if (request.runner !== 'mocha') enableCompileCache?.()
if (request.native) {
  require('./native.cjs').start(() => require(`./${request.runner}.cjs`)(observer))
} else {
  access.start()
  scripts.start()
}
if (request.runner === 'jest') require('./jest-hooks.cjs')(observer)
Module.syncBuiltinESMExports()
// Under vitest's vm pools, requiring this file would load it again.
Object.defineProperty(process, Symbol.for('revalidate'), { value: observer })

module.exports = observer
