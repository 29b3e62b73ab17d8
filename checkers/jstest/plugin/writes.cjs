// Finds what a test file leaves in memory for the later ones of its process. It watches the project's modules,
// the global variables, the settings of the process, and the exports of Node and of installed packages.
'use strict'
const Module = require('node:module')
const { types } = require('node:util')
const { state } = require('./access.cjs')
const files = require('./files.cjs')
const { visible } = require('./heap.cjs')
const { always, compare, firstGlobals, fullDepth, ignored, opened, ownRoot, probe, reachable, root, shallowDepth, valuesOf, watch, watched } = require('./objects.cjs')
const { memoize, own, unitOf, write } = require('./record.cjs')
const requires = require('./requires.cjs')
const scripts = require('./scripts.cjs')

// Watching is given up if it takes more than this share of the time, after a first allowance in seconds.
const share = 0.25
const allowance = 0.5

// This is the real environment, whose reads are not noted.
const { env, cwd, cpuUsage, uptime, getActiveResourcesInfo } = process

let blind = false
let began = 0
let spent = 0
let pending = 0
/** @type {Set<string>} the test files that have had their turn */
const finished = new Set()

const ownModule = memoize((file) => own(file, true))
/** @param {string} file */
const packageName = (file) => file.replace(/.*node_modules./, '')
/** @type {Set<string>} the modules of Node and of packages that have been looked at */
const seen = new Set()
/** @param {string} name */
const isNew = (name) => !seen.has(name) && seen.add(name)

function watchBuiltins() {
  const loaded = new Set(/** @type {any} */ (process).moduleLoadList)
  const builtin = Module.builtinModules.filter((name) => loaded.has('NativeModule ' + name) && !/^(_|module$|process$|punycode$|sys$|wasi$)/.test(name) && isNew(name))
  // What Node's own objects hold, such as the sockets of an agent, differs from run to run.
  const modules = watch(builtin.map((name) => [require(name), root(name, 0)]))
  const classes = watch(modules.flatMap(valuesOf).filter(([value]) => typeof value === 'function').map(([value, place]) => [value, { ...place, depth: 1 }]))
  for (const w of [...modules, ...classes]) always.add(w)
}

/** Watches the packages that the project requires. The others are private to those, unless an ES module may have imported them. */
function watchPackages() {
  const modules = Object.values(require.cache)
  const direct = scripts.allCommonJS() ? modules.flatMap((module) => (module && ownModule(module.filename) !== undefined ? module.children : [])) : modules
  watch(direct.flatMap((module) => (module && ownModule(module.filename) === undefined && !module.filename.startsWith(__dirname) && isNew(module.filename) ? [[module.exports, root(packageName(module.filename), fullDepth)]] : [])))
}

/** Returns the global variables. Some of Node's keep their values behind a getter. */
function globals() {
  const contents = visible(globalThis)
  for (const name of ['crypto', 'navigator', 'performance']) contents.push(name, Reflect.get(globalThis, name))
  return contents
}

/** Returns how much work is under way, apart from sockets that are closing. Any of it can disturb a later test. */
const countPending = () => getActiveResourcesInfo().filter((kind) => /^(Timeout|TCPServerWrap|ProcessWrap|FSReq|GetAddrInfo)/.test(kind)).length

/**
 * Says whether import() has loaded one of the project's modules. That is in no table which can be read, so any later file may change it unseen.
 * @param {import('./scripts.cjs').Counts} counts
 */
const hasImported = (counts) => counts.some(({ scriptId, functions }) => functions.some(({ start, name, entered }) => entered && start === 0 && name === '') && !scripts.isCommonJS(scriptId))

/** @param {() => void} look must not count as the work of a test. If it fails, all that follows counts as unseen. */
function guard(look) {
  if (blind) return
  state.inside = true
  try {
    look()
  } catch {
    blind = true
  }
  state.inside = false
}

/**
 * Takes the memory as it is before the first test.
 * @param {[string, object][]} namespaces those of the ES modules, by their URLs
 * @param {object[]} shared what else all the test files have in common
 * @param {Function[]} classes those of the runner
 * @param {import('./scripts.cjs').Counts} counts what has run since the test files were loaded
 */
function start(namespaces, shared, classes, counts) {
  blind ||= hasImported(counts)
  ignored.push(Module, ...classes)
  guard(() => {
    const { stdout, stderr } = process
    probe(process.env, 'process.env', () => Object.entries(env).flat())
    // A test file may have put a copy in its place.
    probe(env, 'process.env', () => (types.isProxy(process.env) ? [] : Object.entries(process.env).flat()))
    probe(process, 'process', () => [...visible(process), 'cwd()', cwd(), 'exitCode', process.exitCode])
    for (const stream of [stdout, stderr]) probe(stream, `process.stdout ${stream.fd}`, () => ['write', stream.write, 'isTTY', stream.isTTY, 'columns', stream.columns])
    probe(Module, 'module', () => [...visible(Module), ...visible(Module.prototype), ...visible(require.extensions)])
    probe(require.cache, 'require.cache', () => Object.keys(require.cache).filter(ownModule).flatMap((file) => [ownModule(file), require.cache[file]?.exports]))
    // Node makes some global variables on first use, and adds others then.
    const keys = Reflect.ownKeys(globalThis)
    globals()
    for (const key of Reflect.ownKeys(globalThis)) if (!keys.includes(key)) firstGlobals.add(key)
    probe(globalThis, 'globalThis', globals)
    watch([[Reflect.get(process, '_events'), root('the listeners of process', 1)], [process.argv, root('process.argv', 0)]])
    /** @type {[unknown, import('./objects.cjs').Place][]} */
    const roots = [...valuesOf(watched.get(globalThis)), ...valuesOf(watched.get(require.cache))]
    for (const [url, namespace] of namespaces) roots.push([namespace, own(url) ? ownRoot(`${own(url)}#exports`) : root(packageName(url), fullDepth)])
    // A module that was taken out of Node's cache lives on in those that required it.
    const common = [...shared, ...requires.uncached().map((module) => module.exports)]
    common.forEach((object, i) => roots.push([object, { ...ownRoot('what all files share'), path: `shared ${i}` }]))
    // An object is watched as what it is first reached as.
    watch(roots.filter(([, place]) => place.depth === shallowDepth))
    for (const w of watched.values()) always.add(w)
    watchBuiltins()
    watchPackages()
    watch(roots.filter(([, place]) => !place.isOwn))
    watch(roots)
    for (const w of [...common, ...namespaces.map(([, namespace]) => namespace)].flatMap((object) => watched.get(object) ?? [])) always.add(w)
    files.leftAny()
    pending = countPending()
    began = uptime()
  })
}

/**
 * Reports what a test file has left. If that cannot be seen, it says so with a write that has no value.
 * @param {string} file
 * @param {import('./scripts.cjs').Counts} counts what it executed
 */
function after(file, counts) {
  const unit = unitOf(file)
  /** @type {object[]} */
  const writes = []
  guard(() => {
    const before = cpuUsage()
    const executed = new Set(counts.map(({ scriptId }) => scripts.fileOf(scriptId)))
    writes.push(...compare(reachable(requires.heldBy(file, executed)), executed))
    watchBuiltins()
    watchPackages()
    for (const { scriptId, functions } of counts) {
      const script = scripts.fileOf(scriptId) ?? ''
      if (script === unit || opened.has(script) || !functions.some(({ start, entered }) => entered && start > 0)) continue
      if (finished.has(script)) write({ observed: script, writes: [{ slot: 'work that goes on after its tests' }] })
      else writes.push({ slot: script, modules: [script] }) // its variables are out of sight
    }
    const earlier = pending
    pending = countPending()
    if (pending > earlier) writes.push({ slot: 'work that goes on after its tests' })
    if (files.leftAny()) writes.push({ slot: 'the file system' })
    const { user, system } = cpuUsage(before)
    spent += (user + system) / 1e6
    blind ||= hasImported(counts) || spent > allowance + share * (uptime() - began)
  })
  finished.add(unit)
  write({ observed: unit, writes: blind ? [{ slot: 'the process' }] : writes })
}

/** Makes each test file count as leaving something that any other can notice. */
const giveUp = () => void (blind = true)

module.exports = { after, giveUp, start }
