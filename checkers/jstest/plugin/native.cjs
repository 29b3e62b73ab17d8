// What the runners share that leave loading to Node: following a process to its end, and the thread of its loaders.
'use strict'
const { existsSync, readFileSync, writeFileSync } = require('node:fs')
const path = require('node:path')
const { isMainThread } = require('node:worker_threads')
const access = require('./access.cjs')
const { identify, ownScript, refuse, request, scratch, write } = require('./record.cjs')
const scripts = require('./scripts.cjs')

const { state } = access
// A test may put a fake clock in its place.
const { bigint: nanoseconds } = process.hrtime
const now = () => Number(nanoseconds()) / 1e9

/** @param {() => void} hookRunner sets up the main thread of a process */
function start(hookRunner) {
  if (isMainThread) return hookRunner()
  // A test that starts a thread rests on all that this may read. The thread of Node's loaders is started by none.
  if (!access.stack(Infinity).some((file) => file.startsWith('node:internal/modules/esm/'))) return
  write({ joined: true })
  access.start()
  state.opened = new Set() // it reads them for the main thread
  scripts.list(scripts.noteScript)
}

/**
 * Says that this process is the runner. A second one with other arguments would make the tests of the first look as if they were gone.
 * @param {string} version
 */
function lead(version) {
  const marker = path.join(scratch, 'started')
  const command = JSON.stringify([process.cwd(), process.execArgv, process.argv])
  state.inside = true
  identify(version)
  if (existsSync(marker) && readFileSync(marker, 'utf8') !== command) refuse(`\`command\` starts ${request.runner} more than once; give each run a check of its own`)
  writeFileSync(marker, command)
  state.inside = false
}

/**
 * Calls last once, after the listeners that the project has for the end of the process.
 * @param {(code: number) => void} last
 */
function atExit(last) {
  const self = /** @type {any} */ (process)
  const { emit, reallyExit } = self
  let done = false
  /** @param {unknown} code */
  const finish = (code) => {
    if (done) return
    done = true
    last(Number(code))
  }
  self.emit = function (/** @type {unknown[]} */ ...args) {
    if (args[0] !== 'exit') return emit.apply(this, args)
    try {
      return emit.apply(this, args)
    } finally {
      finish(process.exitCode ?? args[1])
    }
  }
  self.reallyExit = (/** @type {number} */ code) => (finish(code), reallyExit.call(process, code))
}

/** @type {{ unit: string | undefined, counts: import('./scripts.cjs').Counts }[]} */
const stretches = []
/** @type {Set<string>} the scripts that some stretch has had */
const seen = new Set()
/** whether counting began before any of the project's modules was loaded */
let allCounted = false

/** From now on, the modules that are loaded count by the functions that run. */
function startCounting() {
  state.opened = new Set()
  allCounted = Object.keys(require.cache).every((file) => ownScript(file) === undefined)
  scripts.startCounting()
}

/** @param {string} [unit] the test file that gets what has run since the last call; without one, that counts for all */
function credit(unit) {
  const counts = scripts.count()
  stretches.push({ unit, counts })
  return counts
}

/**
 * Reports what the process has loaded and run since the last call.
 * @param {string} [unit] the test file that the process is for, if there is just one
 */
function report(unit) {
  state.inside = true
  credit(unit)
  const compiled = scripts.compiledByNode(allCounted)
  const files = new Set([...compiled.values()].map(({ file }) => file))
  // A module that did not compile leaves no script, and nor does data.
  for (const file of state.opened ?? []) if (!files.has(file)) access.note('files', file, state.test)
  for (const { counts } of stretches) for (const { scriptId } of counts) seen.add(scriptId)
  for (const scriptId of compiled.keys()) if (!seen.has(scriptId)) stretches.at(-1)?.counts.push({ scriptId, functions: [] })
  const read = Object.fromEntries(Object.entries(state.test ?? {}).map(([kind, names]) => [kind, [...names]]))
  for (const { unit: observed, counts } of stretches.splice(0)) {
    const own = counts.filter(({ scriptId }) => compiled.has(scriptId))
    write({ observed, scripts: own.map(({ scriptId, functions }) => ({ ...compiled.get(scriptId), functions })), ...read })
  }
  state.inside = false
}

module.exports = { atExit, credit, lead, now, report, start, startCounting }
