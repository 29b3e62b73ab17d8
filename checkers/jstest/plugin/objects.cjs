// Watches objects and all that they lead to, also through closures, and tells how they have changed.
'use strict'
const { types } = require('node:util')
const { hidden, looksTheSame, mayHide, visible } = require('./heap.cjs')
const scripts = require('./scripts.cjs')

// These say how many steps are followed: in general, from a stub, and from a package's function or from a variable that its closure holds.
const fullDepth = 8
const stubDepth = 4
const shallowDepth = 2
const mostObjects = 200_000
// In a package, an object with more entries than this is data, and a scope with as many is that of a bundle. Neither is followed.
const mostEntries = 500

const { toString } = Function.prototype
/** the global variables that are Node's own */
const firstGlobals = new Set(Reflect.ownKeys(globalThis))

/**
 * A place holds a value. Its slot is the variable that leads there, and via the last name on the way.
 * One that the project's own objects lead to is still inPackage if the way is through the closure of a package's function.
 * @typedef {{ path: string, slot: string, via: string, depth: number, isOwn: boolean, inPackage?: boolean }} Place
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
/** @type {Map<string, { w: Watched, places: Set<string> }[]>} the closures that are watched, by their scripts */
const closures = new Map()
/** @type {Function[]} the classes whose instances are the runner's, and so are left alone */
const ignored = []
/** @type {Set<Watched>} those that a test needs no module to get hold of */
const always = new Set()
/** @type {Map<Watched, Watched[]>} what each object leads to, until anything changes */
const links = new Map()

/** @type {(value: unknown) => value is object} */
const isObject = (value) => typeof value === 'function' || (typeof value === 'object' && value !== null)
/** @param {object} value */
const isIgnored = (value) => !types.isProxy(value) && ignored.some((type) => value instanceof type)
/** @type {(a: unknown[], b: unknown[]) => boolean} */
const isSame = (a, b) => a.length === b.length && a.every((value, i) => value === b[i] || Object.is(value, b[i]))
/** @param {unknown} value */
const nameOf = (value) => (isObject(value) ? (watched.get(value)?.path ?? typeof value) : typeof value === 'string' ? value : `${typeof value} ${String(value)}`)
/** @param {string} text */
const digest = (text) => parseInt(require('node:crypto').createHash('sha1').update(text).digest('hex').slice(0, 13), 16) || 1
/** @type {(name: string, depth: number) => Place} */
const root = (name, depth) => ({ path: name, slot: name, via: '', depth, isOwn: false })
/** @type {(name: string) => Place} */
const ownRoot = (name) => ({ ...root(name, fullDepth), isOwn: true })
/** @param {Watched} w */
const held = (w) => [...w.contents, ...w.hidden, w.twin]

/** The key of a variable that a function has captured. Scope 0 is the outermost. */
const captured = /** @type {const} */ ({
  /** @type {(scope: number, name: string) => string} */
  key: (scope, name) => `[[Scope ${scope}]]${name}`,
  /** @type {(key: unknown) => { scope?: string, variable?: string }} */
  parse: (key) => (typeof key === 'string' && /^\[\[Scope (?<scope>\d+)\]\](?<variable>.*)/.exec(key)?.groups) || {},
})

/**
 * Returns the place of an object's value.
 * @param {Watched} owner
 * @param {unknown} key
 * @returns {Place}
 */
function placeIn(owner, key) {
  const name = nameOf(key)
  const { scope, variable } = captured.parse(key)
  if (scope === '0' && owner.file) return { ...ownRoot(`${owner.file}#${variable}`), via: variable ?? '' }
  if (owner.object === globalThis) return firstGlobals.has(/** @type {string} */ (key)) ? root(name, shallowDepth) : ownRoot(name)
  if (owner.object === require.cache) return ownRoot(`${name}#exports`)
  // The keys of a table are data, so those go by the name of the table.
  const isTable = owner.via !== '' && (!mayHide(owner.object) || types.isWeakMap(owner.object) || types.isWeakSet(owner.object))
  const isPrivate = !owner.isOwn && (name.startsWith('_') || typeof key === 'symbol')
  const entersPackage = scope !== undefined && !owner.file
  const depth = Math.min(owner.depth - 1, isPrivate ? -1 : entersPackage ? shallowDepth : fullDepth)
  return { path: `${owner.path}.${name}`, slot: owner.slot, via: variable ?? (isTable ? owner.via : name), depth, isOwn: owner.isOwn, inPackage: entersPackage || owner.inPackage }
}

/** @type {(owner: Watched | undefined) => [unknown, Place][]} */
const valuesOf = (owner) => owner?.contents.flatMap((value, at, all) => (at % 2 ? [[value, placeIn(owner, all[at - 1])]] : [])) ?? []

/**
 * Returns what some objects hide. Of a package's function only the innermost scope counts, and not if that is its module's.
 * @param {Watched[]} all
 */
const readHidden = (all) => hidden(all.map(({ object }) => object)).map(({ contents, scopes, place }) => {
  const file = place && scripts.fileOf(place.scriptId)
  scopes.forEach((scope, n) => (file || (n > 0 && n === scopes.length - 1 && Object.keys(scope).length <= mostEntries)) && Object.entries(scope).forEach(([name, value]) => contents.push(captured.key(n, name), value)))
  return { contents, place, file, scopes: scopes.length }
})

/**
 * Reads what some new objects hide, and works out whether that can change.
 * @param {Watched[]} all
 */
function uncover(all) {
  readHidden(all).forEach(({ contents, place, file, scopes }, i) => {
    const w = Object.assign(all[i], { file })
    if (file) opened.add(file)
    if (contents.length === 0) return
    // Most functions have captured only their module's variables. Two scopes that hold no object can be alike by chance.
    const twin = place && scopes === 1 && contents.some(isObject) ? twinOf(w, contents, place) : undefined
    Object.assign(w, twin ? { twin: twin.object } : { hidden: contents })
    const assigned = place && !file ? toString.call(w.object).match(assignedNames) : undefined
    const holder = twin ?? w
    holder.mayChange ||= contents.some((key, at) => {
      const { variable } = captured.parse(at % 2 === 0 && key)
      return variable ? file || assigned?.includes(variable) : at % 2 === 0 && (/^(#|\[\[Generator)/.test(String(key)) || contents[at + 1] === 'pending')
    })
  })
}

const assignedNames = /(?<![.\w$])[\w$]+(?=\s*([-+*/%&|^?<>]{0,3}=[^=>]|\+\+|--))|(?<=\+\+|--)[\w$]+/g

/**
 * Returns another function of the same script that has captured the same. Two that are written in the same place have scopes of their own.
 * @param {Watched} w
 * @param {unknown[]} hidden
 * @param {NonNullable<import('./heap.cjs').Hidden['place']>} place
 */
function twinOf(w, hidden, { scriptId, lineNumber, columnNumber }) {
  const [place, known] = [`${lineNumber}:${columnNumber}`, closures.get(scriptId) ?? []]
  const twin = known.find((other) => !other.places.has(place) && isSame(other.w.hidden, hidden))
  if (twin) twin.places.add(place)
  else closures.set(scriptId, [...known, { w, places: new Set([place]) }])
  return twin?.w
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
      if (!isObject(object) || place.depth < 0 || watched.has(object) || isIgnored(object) || (!place.isOwn && isBare(object))) continue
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
      if ((!w.isOwn && w.depth === 0) || ((!w.isOwn || w.inPackage) && w.contents.length > 2 * mostEntries)) continue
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
    if (!links.has(w)) links.set(w, w.object === require.cache ? [] : among(held(w)))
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
  const changed = []
  readHidden(hiding).forEach(({ contents }, i) => {
    changed.push({ w: hiding[i], before: hiding[i].hidden, now: contents })
    hiding[i].hidden = contents
  })
  for (const w of all) {
    if (!w.read && looksTheSame(w.object, w.contents)) continue
    const before = w.contents
    w.contents = w.read?.() ?? visible(w.object)
    changed.push({ w, before, now: w.contents })
  }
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
    if ((Object.is(was, value) && before.has(key) === now.has(key)) || (isObject(value) && isIgnored(value)) || (counts && key === 'length' && Array.isArray(w.object))) return []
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
    for (const value of held(w)) if (isObject(value) && !holders.get(value)?.push(w)) holders.set(value, [w])
  }
  return (/** @type {Watched} */ changed) => {
    const [modules, all] = [new Set(), new Set([changed])]
    for (const w of all) {
      if (!w.isOwn || always.has(w)) return undefined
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

module.exports = { always, compare, firstGlobals, fullDepth, ignored, opened, ownRoot, probe, reachable, root, shallowDepth, valuesOf, watch, watched }
