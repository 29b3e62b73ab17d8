// Finds what a test file leaves in memory for the later ones of its process. It watches the project's modules,
// the global variables, the settings of the process, and the exports of Node and of installed packages.
'use strict'
const Module = require('node:module')
const { types } = require('node:util')
const { state } = require('./access.cjs')
const { visible } = require('./heap.cjs')
const { always, compare, ignored, opened, ownDepth, packageDepth, probe, reachable, root, valuesOf, watch, watched } = require('./objects.cjs')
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

const ownModule = memoize((file) => own(file, true))
/** @param {string} file */
const packageName = (file) => file.replace(/.*node_modules./, '')
/** @type {Set<string>} the modules of packages that have been looked at */
const packages = new Set()

function watchBuiltins() {
  const loaded = new Set(/** @type {any} */ (process).moduleLoadList)
  const builtin = Module.builtinModules.filter((name) => loaded.has('NativeModule ' + name) && !/^(_|module$|process$|punycode$|sys$|wasi$)/.test(name))
  // What Node's own objects hold, such as the sockets of an agent, differs from run to run.
  const modules = watch(builtin.map((name) => [require(name), root(name, 0)]))
  watch(modules.flatMap(valuesOf).filter(([value]) => typeof value === 'function').map(([value, place]) => [value, { ...place, depth: 1 }]))
}

function watchPackages() {
  const fresh = Object.keys(require.cache).filter((file) => !packages.has(file) && ownModule(file) === undefined && !file.startsWith(__dirname) && packages.add(file))
  watch(fresh.map((file) => [require.cache[file]?.exports, root(packageName(file), packageDepth)]))
}

/** Returns how many timers and servers would keep the process alive. Any of them can disturb a later test. */
const countPending = () => getActiveResourcesInfo().filter((kind) => kind === 'Timeout' || kind === 'TCPServerWrap').length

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
 */
function start(namespaces, shared, classes) {
  ignored.push(Module, ...classes)
  guard(() => {
    const { stdout, stderr } = process
    probe(process.env, 'process.env', () => Object.entries(env).flat())
    // A test file may have put a copy in its place.
    probe(env, 'process.env', () => (types.isProxy(process.env) ? [] : Object.entries(process.env).flat()))
    probe(process, 'process', () => [...visible(process), 'cwd()', cwd()])
    for (const stream of [stdout, stderr]) probe(stream, `process.stdout ${stream.fd}`, () => ['write', stream.write, 'isTTY', stream.isTTY, 'columns', stream.columns])
    probe(Module, 'module', () => [...visible(Module), ...visible(Module.prototype), ...visible(require.extensions)])
    probe(require.cache, 'require.cache', () => Object.keys(require.cache).filter(ownModule).flatMap((file) => [ownModule(file), require.cache[file]?.exports]))
    probe(globalThis, 'globalThis', () => visible(globalThis))
    watch([[Reflect.get(process, '_events'), root('the listeners of process', 1)], [process.argv, root('process.argv', 0)]])
    /** @type {[unknown, import('./objects.cjs').Place][]} */
    const roots = [...valuesOf(watched.get(globalThis)), ...valuesOf(watched.get(require.cache))]
    for (const [url, namespace] of namespaces) roots.push([namespace, own(url) ? root(`${own(url)}#exports`, ownDepth) : root(packageName(url), packageDepth)])
    shared.forEach((object, i) => roots.push([object, { ...root('the root suite', ownDepth), path: `root ${i}` }]))
    // An object is watched as what it is first reached as.
    watch(roots.filter(([, place]) => !place.isOwn))
    watchBuiltins()
    for (const w of watched.values()) always.add(w)
    watchPackages()
    watch(roots)
    for (const object of [...shared, ...namespaces.map(([, namespace]) => namespace)]) always.add(/** @type {import('./objects.cjs').Watched} */ (watched.get(object)))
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
    watchPackages()
    for (const { scriptId, functions } of counts) {
      const script = scripts.fileOf(scriptId) ?? ''
      // A module that import() has just loaded is in no table that can be read, so any later file may change it.
      blind ||= functions.some(({ start, name, entered }) => entered && start === 0 && name === '') && !scripts.isCommonJS(scriptId)
      if (script !== unit && !opened.has(script) && functions.some(({ start, entered }) => entered && start > 0)) writes.push({ slot: script, modules: [script] })
    }
    if (pending < (pending = countPending())) writes.push({ slot: 'a timer or a server' })
    const { user, system } = cpuUsage(before)
    spent += (user + system) / 1e6
    blind ||= spent > allowance + share * (uptime() - began)
  })
  write({ observed: unit, writes: blind ? [{ slot: 'the process' }] : writes })
}

/** Makes each test file count as leaving something that any other can notice. */
const giveUp = () => void (blind = true)

module.exports = { after, giveUp, start }
