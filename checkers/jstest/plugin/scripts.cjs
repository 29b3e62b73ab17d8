// Sees which modules a test file loads, and which of their functions it executes, by V8's own counters.
'use strict'
const { existsSync, readFileSync, writeFileSync } = require('node:fs')
const path = require('node:path')
const vm = require('node:vm')
const { loaders, note, stack, state, watch, watchVariables } = require('./access.cjs')
const { absolute, ownScript, request, scratch, write } = require('./record.cjs')

/**
 * A script is a module as it was compiled. With anyName, code that is not the project's may read any of its exports.
 * @typedef {{ file: string, text: string, map?: string, anyName: boolean }} Script
 */

/** @type {import('node:inspector').Session | undefined} */
let session
/** @type {Script[]} the scripts that the runner compiled */
let compiled = []
/** @type {Set<Function>} the functions whose text was asked for */
const printed = new Set()
/** @type {Map<string, Map<string, { name: string, start: number, end: number, entered: boolean }>>} */
const known = new Map()
const contexts = new WeakSet()
const { toString } = Function.prototype

/**
 * Asks this thread's inspector, which answers at once.
 * @param {string} method
 * @param {object} [params]
 * @returns {any}
 */
function ask(method, params) {
  let answer
  session?.post(method, params, (_error, result) => (answer = result))
  return answer
}

// Mocha keeps the text of every test, for its reporters.
const isForMocha = () => request.runner === 'mocha' && /mocha.lib.runnable\.js$/.test(stack(8)[0] ?? '')

/** @param {object} prototype that of the functions of one context */
const watchPrinting = (prototype) => watch(prototype, 'toString', (_args, self) => typeof self === 'function' && !isForMocha() && printed.add(self))

function startCounting() {
  if (session) return
  session = new (require('node:inspector').Session)()
  session.connect()
  ask('Profiler.enable')
  // Any other mode either limits optimising or reports a function only once in a process.
  ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true })
  watchPrinting(Function.prototype)
}

/**
 * A context that a runner makes for a test file has functions of its own, and under jest its own variables.
 * @param {any} context
 */
function enter(context) {
  if (!session || !context?.process?.env || contexts.has(context)) return
  contexts.add(context)
  watchPrinting(vm.runInContext('Function.prototype', context))
  if (context.process.env !== process.env) context.process.env = watchVariables(context.process.env, true)
}

/**
 * @param {string} text
 * @param {unknown} name
 * @param {boolean} [linked] whether it is a native module, which fails to load if it imports a name that is not there
 */
function compiling(text, name, linked) {
  const file = typeof name === 'string' ? ownScript(name) : undefined
  if (file === undefined) return
  if (!session) return note('files', file)
  // Jest compiles a module within the call that requires it.
  const importer = () => stack(40).find((caller) => !caller.startsWith('node:') && !loaders.test(caller)) ?? ''
  const anyName = linked || (request.runner === 'jest' && (file.includes('__mocks__/') || ownScript(importer()) === undefined))
  // From version 5, vitest keeps a module's source map beside its code.
  const map = /** @type {any} */ (globalThis).__vitest_worker__?.evaluatedModules?.getModuleById(name)?.meta?.sourceMap
  compiled.push({ file, text, map, anyName })
}

function start() {
  /** @param {any} options */
  const nameIn = (options) => options?.filename ?? options
  watch(vm, 'Script', ([text, options]) => compiling(text, nameIn(options)))
  watch(vm, 'runInThisContext', ([text, options]) => compiling(text, nameIn(options)))
  watch(vm, 'runInContext', ([text, , options]) => compiling(text, nameIn(options)))
  watch(vm.Script.prototype, 'runInContext', ([context]) => enter(context))
  watch(vm, 'compileFunction', ([text, , options]) => (enter(options?.parsingContext), compiling(text, options?.filename)))
  watch(vm, 'SourceTextModule', ([text, options]) => (enter(options?.context), compiling(text, options?.identifier, true)))
}

/**
 * Stores a text in the scratch folder, unless another process has.
 * @param {string} text
 * @returns {string} its name there
 */
function keep(text) {
  const name = require('node:crypto').createHash('sha1').update(text).digest('hex')
  if (!existsSync(path.join(scratch, name))) writeFileSync(path.join(scratch, name), text)
  return name
}

/**
 * Returns all the known functions of a script, with the whole of it first. Of a script that
 * was loaded for an earlier test file, V8 reports only what has to do with the latest calls.
 * @param {string} scriptId
 * @param {import('node:inspector').Profiler.FunctionCoverage[]} counts
 */
function functionsOf(scriptId, counts) {
  const all = known.get(scriptId) ?? new Map()
  known.set(scriptId, all)
  for (const earlier of all.values()) earlier.entered = false
  for (const { functionName: name, ranges: [{ startOffset: start, endOffset: end, count }] } of counts) {
    all.set(`${start} ${end}`, { name, start, end, entered: count > 0 || all.get(`${start} ${end}`)?.entered })
  }
  return [...all.values()]
}

/** Returns the project's scripts that have run since the last call, each with its functions. */
function take() {
  /** @type {import('node:inspector').Profiler.ScriptCoverage[]} */
  const counted = ask('Profiler.takePreciseCoverage').result
  const texts = [...printed].map((f) => toString.call(f))
  const scripts = counted.flatMap(({ scriptId, url, functions: counts }) => {
    const file = ownScript(url)
    const versions = compiled.filter((script) => script.file === file)
    // Node itself loaded what the runner did not compile. Under jest that is no part of a test.
    if (file === undefined || (versions.length === 0 && request.runner === 'jest')) return []
    const functions = functionsOf(scriptId, counts)
    const same = versions.filter(({ text }) => text.length === functions[0].end)
    const script = same.every(({ text }) => text === same[0].text) ? same[0] : undefined
    return [{
      file,
      functions,
      text: script && keep(script.text),
      map: script?.map && keep(script.map),
      anyName: !script || same.some(({ anyName }) => anyName),
      printed: script ? texts.some((text) => script.text.includes(text)) : texts.length > 0,
    }]
  })
  printed.clear()
  return scripts
}

/**
 * Calls visit for each script in this thread: at once for those so far, and for later ones until the session is disconnected.
 * @param {(script: import('node:inspector').Debugger.ScriptParsedEventDataType) => void} visit
 */
function list(visit) {
  const listing = new (require('node:inspector').Session)()
  listing.connect()
  listing.on('Debugger.scriptParsed', ({ params }) => visit(params))
  listing.post('Debugger.enable')
  listing.post('Debugger.setSkipAllPauses', { skip: true })
  return listing
}

/** @param {{ isModule?: boolean, executionContextAuxData?: object }} script */
const isNodesModule = ({ isModule, executionContextAuxData }) => isModule && Reflect.get(executionContextAuxData ?? {}, 'isDefault')

/** @param {{ url: string }} script counts byte for byte for all tests, if it is the project's */
function noteScript({ url }) {
  const file = ownScript(url)
  if (file !== undefined) note('files', file)
}

/** Notes the project's ES modules that Node itself has loaded, unless the tracer sees that. Node reads them without its `fs` module. */
function noteNative() {
  if (request.untraced) list((script) => isNodesModule(script) && noteScript(script)).disconnect()
}

/**
 * Says whether one of esbuild's functions for bundling was called. The getters that export them have their names too, and just one short line.
 * @param {import('node:inspector').Profiler.FunctionCoverage} counts
 */
const isBuild = ({ functionName, ranges: [{ count, startOffset, endOffset }] }) => /^(build|context)(Sync)?$/.test(functionName) && count > 0 && endOffset - startOffset > 20

/** @typedef {{ scriptId: string, functions: ReturnType<typeof functionsOf> }[]} Counts */

/** @type {Map<string, string>} the URL of each of the project's scripts that has run, by its id */
const urls = new Map()
/** @param {string} scriptId */
const fileOf = (scriptId) => ownScript(urls.get(scriptId) ?? '')
/** @param {string} scriptId one of the project's */
const isCommonJS = (scriptId) => absolute(urls.get(scriptId) ?? '') in require.cache
const allCommonJS = () => [...urls.keys()].every(isCommonJS)
const files = () => [...urls.keys()].map(fileOf)

/** @returns {Counts} the functions of the project's scripts that have run since the last call */
function count() {
  /** @type {import('node:inspector').Profiler.ScriptCoverage[]} */
  const counted = ask('Profiler.takePreciseCoverage').result
  // tsx shares its esbuild with the tests, so that a test can have it read files without starting it.
  if (counted.some(({ url, functions }) => /node_modules.esbuild\b/.test(url) && functions.some(isBuild))) note('traits', 'spawns', state.test)
  return counted
    .filter(({ scriptId, url }) => ownScript(url) !== undefined && urls.set(scriptId, url))
    .map(({ scriptId, functions }) => ({ scriptId, functions: functionsOf(scriptId, functions).map((f) => ({ ...f })) }))
}

/** @type {import('node:inspector').Session | undefined} It stays connected, since V8 drops some of its counters when the debugger leaves. */
let lister
/** @type {Map<string, { url: string, isModule?: boolean, executionContextAuxData?: object }>} the scripts that the debugger has named, by their ids */
const parsed = new Map()
const startDebugger = () => (lister ??= list((script) => parsed.set(script.scriptId, script)))

/** Returns the URLs of the ES modules that Node has loaded, if the project has any. */
function esModules() {
  if (allCommonJS()) return []
  startDebugger()
  return [...parsed.values()].filter((script) => isNodesModule(script) && script.url.startsWith('file:')).map(({ url }) => url)
}

/**
 * Returns the text of a script's file, if that has the length of the script.
 * @param {string} scriptId
 */
function untransformed(scriptId) {
  const file = fileOf(scriptId) ?? ''
  try {
    const text = readFileSync(path.join(request.root, file), 'utf8')
    write({ observing: file })
    return known.get(scriptId)?.has(`0 ${text.length}`) ? text : undefined
  } catch {} // it is gone, or was never a file
}

/**
 * Returns the project's scripts that Node has compiled, by their ids. One without a text is its file as it is.
 * @param {boolean} allCounted whether V8 has been counting since before the first was loaded
 * @returns {Map<string, { file: string, text?: string, anyName: true, printed: boolean }>}
 */
function compiledByNode(allCounted) {
  const texts = [...printed].map((f) => toString.call(f))
  const scripts = new Map()
  /** @type {(scriptId: string, file: string | undefined, source: string, text?: string) => unknown} */
  const add = (scriptId, file, source, text) => scripts.set(scriptId, { file, text, anyName: true, printed: texts.some((text) => source.includes(text)) })
  // Starting the debugger costs a tenth of a quick test file. Without a trace, only it knows of a module that was parsed and never ran.
  if (allCounted && !request.untraced) {
    for (const scriptId of urls.keys()) {
      const source = untransformed(scriptId)
      if (source === undefined) break
      add(scriptId, fileOf(scriptId), source)
    }
    if (scripts.size === urls.size) return scripts
  }
  startDebugger()
  for (const [scriptId, { url }] of parsed) {
    const file = ownScript(url)
    if (file === undefined) continue
    lister?.post('Debugger.getScriptSource', { scriptId }, (error, result) => {
      if (error) note('files', file, state.test) // it has been collected
      else add(scriptId, file, result.scriptSource, keep(result.scriptSource))
    })
  }
  return scripts
}

/** Forgets the scripts so far, since the next test file gets modules of its own. */
const forget = () => void (compiled = [])

module.exports = { allCommonJS, ask, compiledByNode, count, esModules, fileOf, files, forget, isCommonJS, list, noteNative, noteScript, start, startCounting, take }
