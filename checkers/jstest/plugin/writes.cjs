// Finds what a test file leaves in memory for the later ones of its process.
//
// It watches the objects that the project's modules and the global variables lead to, also through closures, and the
// exports of Node and of installed packages.
'use strict'
const Module = require('node:module')
const { types } = require('node:util')
const { state } = require('./access.cjs')
const { hidden, looksTheSame, mayHide, visible } = require('./heap.cjs')
const { memoize, own, unitOf, write } = require('./record.cjs')
const requires = require('./requires.cjs')
const scripts = require('./scripts.cjs')

// These say how many steps are followed from a variable of the project, from a stub, from a package's exports, and from a variable that a package's closure holds.
const ownDepth = 8
const stubDepth = 4
const packageDepth = 2
const closureDepth = 2
// Watching is given up if it takes more than this share of the time, after a first allowance in seconds, or if there are more objects.
const share = 0.25
const allowance = 0.5
const mostObjects = 200_000

const { env, cwd, cpuUsage, uptime, getActiveResourcesInfo } = process
const { toString } = Function.prototype
const firstGlobals = new Set(Reflect.ownKeys(globalThis))

/**
 * A place holds a value. Its slot is the variable that leads there, and via the last name on the way.
 * @typedef {{ path: string, slot: string, via: string, depth: number, isOwn: boolean }} Place
 * @typedef {Place & Seen} Watched
 * @typedef {object} Seen
 * @property {any} object
 * @property {unknown[]} contents keys and values, as they were last read
 * @property {unknown[]} hidden those that only the inspector can read
 * @property {() => unknown[]} [read] gives the contents, if these are not its properties
 * @property {boolean} [mayChange] whether what is hidden has to be read again
 * @property {string} [file] the module of one of the project's functions
 * @property {object} [twin] a function that has captured the same, and is watched in its place
 */

/** @type {Map<unknown, Watched>} */
const watched = new Map()
/** @type {Set<string>} the project's modules of which some function is watched, and with it their variables */
const opened = new Set()
/** @type {Map<string, { object: object, hidden: unknown[], places: Set<string> }[]>} the closures that are watched, by their scripts */
const closures = new Map()
/** @type {(value: object) => boolean} */
let isRunners = () => false
/** @type {object[]} what all test files have in common, apart from the global variables */
let common = []
/** @type {Set<Watched>} those that a test needs no module to get hold of */
const always = new Set()
/** @type {Map<Watched, Watched[]>} what each object leads to, until anything changes */
const links = new Map()
let blind = false
let began = 0
let spent = 0
let pending = 0

/** @type {(value: unknown) => value is object} */
const isObject = (value) => typeof value === 'function' || (typeof value === 'object' && value !== null)
/** @type {(a: unknown[], b: unknown[]) => boolean} */
const isSame = (a, b) => a.length === b.length && a.every((value, i) => value === b[i] || Object.is(value, b[i]))
/** @param {unknown} value */
const nameOf = (value) => (isObject(value) ? (watched.get(value)?.path ?? typeof value) : typeof value === 'string' ? value : `${typeof value} ${String(value)}`)
/** @param {string} text */
const digest = (text) => parseInt(require('node:crypto').createHash('sha1').update(text).digest('hex').slice(0, 13), 16) || 1
/** @type {(name: string, depth: number) => Place} */
const root = (name, depth) => ({ path: name, slot: name, via: '', depth, isOwn: depth === ownDepth })

/**
 * Returns the place of an object's value. The key of a captured variable starts with the number of its scope.
 * @param {Watched} owner
 * @param {unknown} key
 * @returns {Place}
 */
function placeIn(owner, key) {
  const name = nameOf(key)
  const [, scope, variable] = (owner.hidden.length > 0 && /^\[\[Scope (\d+)\]\](.*)/.exec(name)) || []
  if (scope === '0' && owner.file) return { ...root(`${owner.file}#${variable}`, ownDepth), via: variable }
  if (owner.object === globalThis) return root(name, firstGlobals.has(/** @type {string} */ (key)) ? packageDepth : ownDepth)
  if (owner.object === require.cache) return root(`${name}#exports`, ownDepth)
  // The keys of a table are data, so those go by the name of the table.
  const isTable = owner.via !== '' && (!mayHide(owner.object) || types.isWeakMap(owner.object) || types.isWeakSet(owner.object))
  const depth = Math.min(owner.depth - 1, scope && !owner.file ? closureDepth : ownDepth)
  return { path: `${owner.path}.${name}`, slot: owner.slot, via: variable ?? (isTable ? owner.via : name), depth, isOwn: owner.isOwn }
}

/** @type {(owner: Watched | undefined) => [unknown, Place][]} */
const valuesOf = (owner) => owner?.contents.flatMap((value, at, all) => (at % 2 ? [[value, placeIn(owner, all[at - 1])]] : [])) ?? []

/**
 * Returns what some objects hide. Of a package's function only the innermost scope counts, and not if that is its module's.
 * @param {Watched[]} all
 */
const readHidden = (all) => hidden(all.map(({ object }) => object)).map(({ contents, scopes, place }) => {
  const file = place && scripts.fileOf(place.scriptId)
  scopes.forEach((scope, n) => (file || (n > 0 && n === scopes.length - 1)) && Object.entries(scope).forEach(([name, value]) => contents.push(`[[Scope ${n}]]${name}`, value)))
  return { contents, place, file }
})

/**
 * Reads what some new objects hide, and works out whether that can change.
 * @param {Watched[]} all
 */
function uncover(all) {
  readHidden(all).forEach(({ contents, place, file }, i) => {
    const w = Object.assign(all[i], { file })
    if (file) opened.add(file)
    if (contents.length === 0 || (place && (w.twin = twinOf(w.object, contents, place)))) return
    const assigned = place && !file ? toString.call(w.object).match(assignedNames) : undefined
    w.hidden = contents
    w.mayChange = contents.some((key, at) => {
      const [, variable] = /^\[\[Scope \d+\]\](.*)/.exec(at % 2 ? '' : String(key)) ?? []
      return variable ? file || assigned?.includes(variable) : at % 2 === 0 && (/^(#|\[\[Generator)/.test(String(key)) || contents[at + 1] === 'pending')
    })
  })
}

const assignedNames = /(?<![.\w$])[\w$]+(?=\s*([-+*/%&|^?<>]{0,3}=[^=>]|\+\+|--))|(?<=\+\+|--)[\w$]+/g

/**
 * Returns another function of the same script that has captured the same. Two that are written in the same place have scopes of their own.
 * @param {object} object
 * @param {unknown[]} hidden
 * @param {NonNullable<import('./heap.cjs').Hidden['place']>} place
 */
function twinOf(object, hidden, { scriptId, lineNumber, columnNumber }) {
  const [place, known] = [`${lineNumber}:${columnNumber}`, closures.get(scriptId) ?? []]
  const twin = known.find((other) => !other.places.has(place) && isSame(other.hidden, hidden))
  if (twin) twin.places.add(place)
  else closures.set(scriptId, [...known, { object, hidden, places: new Set([place]) }])
  return twin?.object
}

/** @param {WeakMap<object, unknown> | WeakSet<object>} table lists none of its keys, so the watched objects are tried */
function weakEntries(table) {
  const isMap = types.isWeakMap(table)
  const { has, get } = /** @type {WeakMap<object, unknown>} */ (isMap ? WeakMap.prototype : WeakSet.prototype)
  const contents = []
  for (const { object, isOwn } of watched.values()) if (isOwn && has.call(table, object)) contents.push(object, !isMap || get.call(table, object))
  return contents
}

/**
 * Says whether an object is an ordinary function with no methods for its instances. Packages have thousands, and tests seldom add to them.
 * @param {any} object
 */
const isBare = (object) =>
  typeof object === 'function' && !types.isProxy(object) && Reflect.getPrototypeOf(object) === Function.prototype &&
  Reflect.ownKeys(object).every((key) => /^(length|name|arguments|caller)$/.test(String(key)) || (key === 'prototype' && Reflect.ownKeys(Object(object.prototype)).length < 2))

/**
 * Watches some values and all that they lead to. It returns the objects that are new.
 * @param {[unknown, Place][]} level
 */
function watch(level) {
  /** @type {Watched[]} */
  let all = []
  while (level.length > 0) {
    /** @type {Watched[]} */
    const fresh = []
    for (const [object, place] of level) {
      if (!isObject(object) || place.depth < 0 || watched.has(object) || isRunners(object) || (!place.isOwn && isBare(object))) continue
      const isWeak = place.isOwn && (types.isWeakMap(object) || types.isWeakSet(object))
      const read = isWeak ? () => weakEntries(/** @type {WeakSet<object>} */ (object)) : undefined
      const w = { ...place, object, contents: read?.() ?? visible(object), hidden: [], read }
      watched.set(object, w)
      fresh.push(w)
    }
    if (watched.size > mostObjects) throw new Error('there are too many objects')
    uncover(fresh.filter(({ object, isOwn, read }) => isOwn && !read && mayHide(object)))
    level = []
    for (const w of fresh) {
      if (!w.isOwn && (w.depth === 0 || w.contents.length > 1000)) continue // a package's large tables are data
      for (const list of [w.contents, w.hidden]) list.forEach((value, at) => isObject(value) && !watched.has(value) && level.push([value, placeIn(w, list[at & ~1])]))
    }
    all = all.concat(fresh)
  }
  return all
}

/**
 * Returns the watched objects that a test file can get hold of.
 * @param {Set<NodeJS.Module | undefined>} [modules] those that it can, if that is known
 */
function reachable(modules) {
  if (!modules) return [...watched.values()]
  const among = (/** @type {unknown[]} */ values) => values.filter(isObject).flatMap((value) => watched.get(value) ?? [])
  const all = new Set([...always, ...among([...modules].map((module) => module?.exports))])
  for (const w of all) {
    if (!links.has(w)) links.set(w, w.object === require.cache ? [] : among([...w.contents, ...w.hidden, w.twin]))
    for (const next of links.get(w) ?? []) all.add(next)
  }
  return [...all]
}

/**
 * Returns what has changed in some objects, and watches what is new in them.
 * @param {Watched[]} all
 * @param {Set<string | undefined>} executed the modules whose code has run. No other can have assigned to their variables.
 */
function compare(all, executed) {
  const hiding = all.filter(({ mayChange, file }) => mayChange && (!file || executed.has(file)))
  /** @type {{ w: Watched, before: unknown[], now: unknown[] }[]} */
  const changed = readHidden(hiding).map(({ contents }, i) => ({ w: hiding[i], before: hiding[i].hidden, now: (hiding[i].hidden = contents) }))
  for (const w of all) if (w.read || !looksTheSame(w.object, w.contents)) changed.push({ w, before: w.contents, now: (w.contents = w.read?.() ?? visible(w.object)) })
  const found = changed.flatMap(({ w, before, now }) => (isSame(before, now) ? [] : differences(w, before, now)))
  if (found.length === 0) return []
  links.clear()
  const modulesOf = findHolders()
  return found.map(({ w, key, write }) => ({ ...write, modules: w.object === require.cache ? [key] : modulesOf(w) }))
}

/**
 * @param {Watched} w
 * @param {unknown[]} earlier what it held
 * @param {unknown[]} later
 */
function differences(w, earlier, later) {
  const [before, now] = [earlier, later].map((list) => new Map(list.flatMap((key, at) => (at % 2 ? [] : [[key, list[at + 1]]]))))
  return [...new Set([...now.keys(), ...before.keys()])].flatMap((key) => {
    const [was, value] = [before.get(key), now.get(key)]
    const counts = typeof was === 'number' && typeof value === 'number' && value > was
    if ((Object.is(was, value) && before.has(key) === now.has(key)) || (isObject(value) && isRunners(value)) || (counts && key === 'length' && Array.isArray(w.object))) return []
    const place = placeIn(w, key)
    // A function that is put into a package is most likely a stub.
    const followed = !place.isOwn && typeof value === 'function' ? { ...place, isOwn: true, depth: stubDepth } : { ...place, depth: Math.max(place.depth, 0) }
    const made = watch([[key, followed], [value, followed]]).map(({ path, object, contents, hidden }) => [path, typeof object === 'function' ? toString.call(object) : '', ...[...contents, ...hidden].map(nameOf)].join('\0'))
    const text = [now.has(key), nameOf(value), ...made].join('\0')
    return [{ w, key, write: { slot: place.slot, via: place.via, key: digest(place.path), value: digest(text), adds: was === undefined || was === null, counts } }]
  })
}

/** Returns a function that gives the project's modules which lead to an object, or nothing if any test can get hold of it. */
function findHolders() {
  /** @type {Map<unknown, Watched[]>} */
  const holders = new Map()
  for (const w of watched.values()) {
    for (const value of [...w.contents, ...w.hidden, w.twin]) if (isObject(value) && !holders.get(value)?.push(w)) holders.set(value, [w])
  }
  return (/** @type {Watched} */ changed) => {
    const [modules, all] = [new Set(), new Set([changed])]
    for (const w of all) {
      if (!w.isOwn || common.includes(w.object)) return undefined
      for (const holder of holders.get(w.object) ?? []) {
        if (holder.object === require.cache) holder.contents.forEach((value, at, list) => value === w.object && modules.add(list[at - 1]))
        else all.add(holder)
      }
    }
    return [...modules]
  }
}

/**
 * Watches an object in a way of its own.
 * @param {object} object
 * @param {string} name
 * @param {() => unknown[]} read
 */
const probe = (object, name, read) => watched.set(object, { ...root(name, 0), object, read, contents: read(), hidden: [] })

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
 * @param {(value: object) => boolean} belongsToRunner
 */
function start(namespaces, shared, belongsToRunner) {
  isRunners = (value) => value === process.env || (!types.isProxy(value) && (value instanceof Module || belongsToRunner(value)))
  guard(() => {
    const { stdout, stderr } = process
    probe(env, 'process.env', () => Object.entries(env).flat())
    probe(process, 'process', () => [...visible(process), 'cwd()', cwd()])
    for (const stream of [stdout, stderr]) probe(stream, `process.stdout ${stream.fd}`, () => ['write', stream.write, 'isTTY', stream.isTTY, 'columns', stream.columns])
    probe(Module, 'module', () => [...visible(Module), ...visible(Module.prototype), ...visible(require.extensions)])
    probe(require.cache, 'require.cache', () => Object.keys(require.cache).filter(ownModule).flatMap((file) => [ownModule(file), require.cache[file]?.exports]))
    probe(globalThis, 'globalThis', () => visible(globalThis))
    watch([[Reflect.get(process, '_events'), root('the listeners of process', 1)], [process.argv, root('process.argv', 0)]])
    /** @type {[unknown, Place][]} */
    const roots = [...valuesOf(watched.get(globalThis)), ...valuesOf(watched.get(require.cache))]
    for (const [url, namespace] of namespaces) roots.push([namespace, own(url) ? root(`${own(url)}#exports`, ownDepth) : root(packageName(url), packageDepth)])
    common = [...shared, ...namespaces.map(([, namespace]) => namespace)]
    shared.forEach((object, i) => roots.push([object, { ...root('the root suite', ownDepth), path: `root ${i}` }]))
    // An object is watched as what it is first reached as.
    watch(roots.filter(([, place]) => !place.isOwn))
    watchBuiltins()
    for (const w of watched.values()) always.add(w)
    watchPackages()
    watch(roots)
    for (const object of common) always.add(/** @type {Watched} */ (watched.get(object)))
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
