// Works out which modules each of mocha's test files can get hold of, from what they have required.
'use strict'
const Module = require('node:module')
const path = require('node:path')
const { watch } = require('./access.cjs')
const { memoize, ownScript, physical, unitOf, write } = require('./record.cjs')
const scripts = require('./scripts.cjs')

/** @typedef {NodeJS.Module | undefined} Loaded */

/** @type {Set<Loaded>} the modules that have required something, also if they are not in Node's cache */
const parents = new Set()
/** @type {string[]} */
let testFiles = []
/** @type {Loaded[]} the project's modules that were loaded before the test files */
let early = []

const keyOf = memoize((file) => physical(path.resolve(file)))
/** @param {string} file */
const moduleOf = (file) => require.cache[keyOf(file)]
/** @param {Loaded} module */
const nameOf = (module) => ownScript(module?.filename ?? '')
/** @param {Iterable<Loaded>} modules */
const namesOf = (modules) => [...modules].flatMap((module) => nameOf(module) ?? [])

/** @param {string[]} files all the test files, of which none is loaded yet */
function start(files) {
  testFiles = files
  early = Object.values(require.cache).filter(nameOf)
  watch(Module, '_load', ([, parent]) => parent && parents.add(parent))
}

/**
 * Returns some modules and all that they have required.
 * @param {Loaded[]} first
 * @param {Set<Loaded>} [except]
 */
function closure(first, except) {
  const all = new Set(first)
  for (const module of all) for (const child of module?.children ?? []) if (!except?.has(child)) all.add(child)
  return all
}

/** Returns the modules that any test may use: the early ones, and those that no test file requires, such as the result of createRequire. */
function heldByAll() {
  const tests = new Set(testFiles.map(moduleOf))
  const ofTests = closure([...tests])
  return closure([...early, ...[...parents, ...Object.values(require.cache).filter(nameOf)].filter((module) => !ofTests.has(module))], tests)
}

// Node does not tell what an ES module has imported.
const isKnown = () => scripts.allCommonJS() && testFiles.every(moduleOf)

/**
 * Returns the modules that a test file can get hold of, or nothing if it may be any.
 * @param {string} file
 * @param {Set<string | undefined>} executed the project's modules whose code it has run
 */
function heldBy(file, executed) {
  if (!isKnown()) return undefined
  const ran = Object.values(require.cache).filter((module) => executed.has(nameOf(module)))
  return new Set([...heldByAll(), ...closure([moduleOf(file), ...ran])])
}

/** Returns the project's modules that were required, and are no longer in Node's cache. */
const uncached = () => [...closure([...Object.values(require.cache), ...parents])].flatMap((module) => (module && nameOf(module) && require.cache[module.filename] !== module ? [module] : []))

/** @param {string[]} files the test files that ran */
function report(files) {
  if (!isKnown()) return write({ holds: [...namesOf(Object.values(require.cache)), ...scripts.files()] })
  write({ holds: namesOf(heldByAll()) })
  for (const file of files) write({ observed: unitOf(file), holds: namesOf(closure([moduleOf(file)])) })
}

module.exports = { heldBy, report, start, uncached }
