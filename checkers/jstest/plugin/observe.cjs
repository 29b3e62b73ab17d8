// Sees which functions a test file executes, through V8's own counters, and which files it looks at.
'use strict'
const childProcess = require('node:child_process')
const { createHash } = require('node:crypto')
const fs = require('node:fs')
const { Session } = require('node:inspector')
const { syncBuiltinESMExports } = require('node:module')
const { keep, own, ownScript, write } = require('./record.cjs')

/** @typedef {{ file: string, source: string, ranges: Map<string, number[]> }} Script */

const session = new Session()
/** @type {Map<string, Script>} */
const scripts = new Map()
/** @type {Set<string>} */
const files = new Set()
/** @type {Set<string>} */
const lists = new Set()
/** @type {string[]} */
let opened = []
let spawns = false
let started = false
let inside = false

/**
 * Calls note before each call of a method, except those that it makes itself.
 * @param {any} holder
 * @param {string} name
 * @param {(first: unknown) => void} note
 */
function watch(holder, name, note) {
  if (typeof holder[name] !== 'function') return
  holder[name] = new Proxy(holder[name], {
    apply(real, self, args) {
      if (inside) return Reflect.apply(real, self, args)
      inside = true
      try {
        try {
          note(args[0])
        } catch {} // the call itself reports a bad path
        return Reflect.apply(real, self, args)
      } finally {
        inside = false
      }
    },
  })
}

/**
 * Tells the runner, which reads modules to load them, from a test. A compiler or a resolver that
 * jest calls is part of the runner, since it remembers what it read from one test file to the next.
 */
function calledByRunner() {
  const { prepareStackTrace, stackTraceLimit } = Error
  Object.assign(Error, { prepareStackTrace: /** @type {typeof prepareStackTrace} */ ((_error, sites) => sites), stackTraceLimit: Infinity })
  const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack))
  Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  const callers = sites.map((site) => site.getFileName() ?? 'node:').filter((file) => !/^node:|node_modules.(graceful-fs|revalidate)\b/.test(file))
  return (
    /node_modules.(@jest|jest-[a-z-]+|babel-jest|ts-jest|@babel|gensync)[\\/]/.test(callers[0] ?? '') ||
    callers.some((file) => /node_modules.(@jest.transform|jest-resolve)[\\/]/.test(file))
  )
}

/**
 * @param {Set<string>} set
 * @param {boolean} opens
 * @returns {(target: unknown) => void}
 */
function into(set, opens) {
  return (target) => {
    const name = typeof target === 'number' || String(target).includes('node_modules') ? undefined : own(String(target))
    if (name === undefined || calledByRunner()) return
    set.add(name)
    if (opens) opened.push(name)
  }
}

function start() {
  if (started) return
  started = true
  session.connect()
  session.post('Profiler.enable')
  // Any other mode either forbids optimising or reports a function only once in a process.
  session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true })
  for (const [names, note] of /** @type {const} */ ([
    [['readFile', 'open', 'copyFile'], into(files, true)],
    [['stat', 'lstat', 'access', 'exists'], into(files, false)],
    [['readdir', 'opendir'], into(lists, false)],
    [['cp', 'glob'], () => (spawns = true)],
  ])) {
    for (const name of names) {
      watch(fs, name, note)
      watch(fs, name + 'Sync', note)
      watch(fs.promises, name, note)
    }
  }
  watch(childProcess.ChildProcess.prototype, 'spawn', () => (spawns = true))
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) watch(childProcess, name, () => (spawns = true))
  process.on('worker', () => (spawns = true))
  syncBuiltinESMExports()
}

/**
 * Asks this thread's inspector, which answers at once.
 * @param {string} method
 * @param {object} [params]
 * @returns {any}
 */
function ask(method, params) {
  let answer
  session.post(method, params, (_error, result) => (answer = result))
  return answer
}

/** Adds to the scripts what V8 has counted since it was last asked. */
function count() {
  /** @type {import('node:inspector').Profiler.ScriptCoverage[]} */
  const counted = ask('Profiler.takePreciseCoverage').result
  ask('Debugger.enable')
  for (const { scriptId, url, functions } of counted) {
    const file = ownScript(url)
    if (file === undefined) continue
    let script = scripts.get(scriptId)
    if (!script) {
      /** @type {string} */
      const text = ask('Debugger.getScriptSource', { scriptId })?.scriptSource ?? ''
      script = { file, source: createHash('sha256').update(text).digest('hex'), ranges: new Map() }
      keep(script.source, text)
      scripts.set(scriptId, script)
    }
    for (const { ranges: [{ startOffset, endOffset, count: calls }] } of functions) {
      const key = `${startOffset} ${endOffset}`
      if (calls > 0 || !script.ranges.has(key)) script.ranges.set(key, [startOffset, endOffset, Math.min(calls, 1)])
    }
  }
  ask('Debugger.disable')
}

/**
 * Reports what has been seen for some test files.
 * @param {string[]} testPaths
 * @param {{ isolated: boolean, typed?: boolean, checked?: boolean, main?: string[] }} how
 * Unless the next file gets modules of its own, it depends on all that was seen so far.
 */
function report(testPaths, { isolated, ...more }) {
  inside = true
  try {
    count()
    const seen = [...scripts.values()].map(({ ranges, ...script }) => ({ ...script, ranges: [...ranges.values()] }))
    write({ observed: testPaths.map(own), scripts: seen, files: [...files], lists: [...lists], opened, spawns, ...more })
    opened = []
    if (isolated) {
      for (const collection of [scripts, files, lists]) collection.clear()
      spawns = false
    }
  } finally {
    inside = false
  }
}

module.exports = { report, start }
