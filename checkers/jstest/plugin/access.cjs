// Sees which files, folders and variables are read, and tells the runner's own reads from those of a test or a plugin.
'use strict'
const childProcess = require('node:child_process')
const fs = require('node:fs')
const { absolute, own, request, tagCache, write } = require('./record.cjs')

// A test may put fake timers in its place.
const { queueMicrotask } = globalThis
const temporary = require('node:path').join(require('node:os').tmpdir(), 'tsx-')

/** @typedef {'files' | 'lists' | 'variables' | 'traits'} Kind */

/** @param {string} names */
const packages = (names) => new RegExp(`node_modules[\\\\/](${names})[\\\\/](?!.*node_modules)`)
// These load the tests. Of the files that they read, a test sees only what becomes its modules.
const loaders = packages('vitest|vite-node|@vitest|tinypool|@jest|import-local|jest(-(cli|config|haste-map|resolve|runner|runtime|util|worker))?')
// Vitest resolves and compiles with the first, and jest with the second. A test may use them too, and then they read for that test.
const bundlers = packages('vite|rolldown|rollup|esbuild|tsconfck|vite-tsconfig-paths')
const compilers = packages('@babel|gensync|browserslist|resolve|babel-jest|@swc|esbuild')
const typeCheckers = packages('ts-jest|typescript')
// Under a native runner, the first of these find tests or hook into Node's loading. The second work for them, unless a test calls them.
const hosts = packages('mocha|tsx|ts-node|esbuild-register|@swc-node|@babel.register')
const helpers = packages('yargs|yargs-parser|y18n|escalade|find-up(-simple)?|locate-path|path-exists|glob|path-scurry|workerpool|esbuild|get-tsconfig|typescript|@swc|@babel.core|gensync')
// These go through all variables to find their own, which only turn on logging.
const loggers = packages('debug|obug')

const state = {
  /** @type {Record<Kind, Set<string>> | undefined} what the running test file has read */
  test: undefined,
  /** how many searches for test files are under way */
  searching: 0,
  /** more than 0 while vitest runs the project's global setup */
  settingUp: 0,
  /** whether the plugin itself is at work, or a call that it has seen already */
  inside: false,
  /** @type {Set<string> | undefined} the project's modules that were opened to be loaded, if their scripts will be reported */
  opened: undefined,
}
/** @type {Set<string>} */
const written = new Set()

/**
 * Notes something for a test file, or else for all.
 * @param {Kind} kind
 * @param {string} name
 * @param {typeof state.test} [test]
 */
function note(kind, name, test) {
  if (test) return void test[kind].add(name)
  if (!written.has(kind + name)) write({ [kind]: [name] })
  written.add(kind + name)
}

/**
 * Notes a path that is not the project's, unless the tracer sees it.
 * @param {string} given
 * @param {boolean} folder whether it is listed
 */
function noteBeyond(given, folder) {
  if (!request.untraced || written.has(folder + given)) return
  written.add(folder + given)
  const beyond = absolute(given)
  if (!(request.cache && beyond.startsWith(request.cache))) write({ beyond, folder })
}

/**
 * Calls before ahead of each call of a method or constructor, except those that it makes itself.
 * @param {any} holder
 * @param {string} name
 * @param {(args: any[], self: any) => void} before
 */
function watch(holder, name, before) {
  if (typeof holder[name] !== 'function') return
  /** @type {(args: any[], self?: any) => void} */
  const tell = (args, self) => {
    if (state.inside) return
    state.inside = true
    try {
      before(args, self)
    } catch {} // the call itself reports a bad argument
    state.inside = false
  }
  holder[name] = new Proxy(holder[name], {
    apply: (real, self, args) => (tell(args, self), Reflect.apply(real, self, args)),
    construct: (real, args, target) => (tell(args), Reflect.construct(real, args, target)),
  })
}

/**
 * Raises a count in the state for as long as each call of an asynchronous method takes.
 * @param {any} holder
 * @param {string} name
 * @param {'searching' | 'settingUp'} phase
 */
function during(holder, name, phase) {
  const real = holder[name]
  holder[name] = async function (/** @type {unknown[]} */ ...args) {
    state[phase]++
    try {
      return await real.apply(this, args)
    } finally {
      state[phase]--
    }
  }
}

/**
 * @param {number} depth
 * @returns {string[]} the files of the callers, innermost first, without this plugin
 */
function stack(depth) {
  const { prepareStackTrace, stackTraceLimit } = Error
  Object.assign(Error, { prepareStackTrace: /** @type {typeof prepareStackTrace} */ ((_error, sites) => sites), stackTraceLimit: depth })
  const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack))
  Object.assign(Error, { prepareStackTrace, stackTraceLimit })
  return sites.map((site) => site.getFileName() ?? 'node:').filter((file) => !/node_modules.(graceful-fs|revalidate)\b/.test(file))
}

/**
 * Says whether a call is the work of a native runner or of a loader. What a module does while it is being loaded is its own.
 * @param {string} file the innermost caller that is not part of Node
 * @param {string[]} files all the callers
 */
function worksForHost(file, files) {
  if (file === '') return files.includes('node:internal/test_runner/runner')
  if (hosts.test(file) || !helpers.test(file)) return hosts.test(file)
  return hosts.test(stack(Infinity).find((name) => hosts.test(name) || /^node:internal.modules|^(?!node:|.*node_modules)/.test(name)) ?? '')
}

/** Says who made the call that is being watched: the runner, a test file, or else code that works for them all. */
function caller() {
  const files = stack(16)
  const file = files.find((name) => !name.startsWith('node:')) ?? ''
  if (request.native) return { file, files, test: state.test, isRunner: worksForHost(file, files) }
  const found = { file, files, test: state.test, isRunner: loaders.test(file) }
  if (found.isRunner) return found
  if (request.runner === 'vitest') return { ...found, isRunner: !state.test && !state.settingUp && bundlers.test(file) }
  // Jest compiles in the process of the tests. A compiler or a resolver remembers what it read from one test file to the next.
  const all = stack(Infinity)
  if (!all.some((name) => /node_modules.(@jest.transform|jest-resolve|jest-config)[\\/]/.test(name))) return found
  const checksTypes = typeCheckers.test(file) && all.some((name) => name.endsWith('ts-jest-transformer.js'))
  return { ...found, test: undefined, isRunner: checksTypes || compilers.test(file) }
}

/**
 * @param {'open' | 'stat' | 'list'} how
 * @param {unknown} target
 */
function looked(how, target) {
  const given = String(target)
  if (typeof target === 'number' || (how !== 'open' && state.searching)) return
  if (request.native && /node_modules.*lib\.[\w.]*d\.ts$/.test(given) && caller().isRunner) write({ typed: given }) // only a type checker reads these
  if (given.includes('node_modules')) return void (how === 'open' && noteBeyond(given, false))
  const { file, files, test, isRunner } = caller()
  const [innermost = ''] = files
  if (request.native && (isRunner || isLoading(files))) return lookedToLoad(how, given, isRunner)
  // Node's readFile calls open in turn. Of the folders that the runner lists, only those of import.meta.glob matter.
  if (how === 'open' ? innermost === 'node:fs' : isRunner && !(how === 'list' && /node_modules.vite[\\/]/.test(file))) return
  const name = own(given, isRunner)
  if (name === undefined) return void ((!isRunner || how === 'open') && noteBeyond(given, how === 'list'))
  if (how !== 'open') return note(how === 'list' ? 'lists' : 'files', name, test)
  if (state.searching || /jest-haste-map/.test(file)) return write({ indexing: name })
  // Code that a test loads is seen as a script, and data is not. Under jest, Node itself loads only the runner's helpers.
  const byNode = innermost.startsWith('node:internal/modules/')
  const isData = name.endsWith('.json')
  let loading = isRunner && !(isData && /jest-runtime/.test(file))
  if (request.runner === 'vitest' && test) loading = byNode && !isData
  else if (byNode) loading = false
  write({ [loading ? 'loading' : 'observing']: name })
  if (!loading) note('files', name, byNode && request.runner === 'jest' ? undefined : test)
}

/** @param {string[]} files the callers of a function of fs */
const isLoading = (files) => files.find((name) => !/^node:(fs|internal.fs.*)?$/.test(name))?.startsWith('node:internal/modules/')

/**
 * Notes what Node, a loader or a native runner looked at.
 * @param {'open' | 'stat' | 'list'} how
 * @param {string} given
 * @param {boolean} isRunner whether it is not Node's own loading
 */
function lookedToLoad(how, given, isRunner) {
  const tsxCache = isRunner && given.startsWith(temporary) && temporary + given.slice(temporary.length).split(/[\\/]/)[0]
  if (tsxCache) { // its entries are named after all that went into them
    if (!written.has(tsxCache)) tagCache(tsxCache)
    return void written.add(tsxCache)
  }
  if (how !== 'open') return
  const name = own(given)
  if (name === undefined) return noteBeyond(given, false)
  const isData = name.endsWith('.json')
  if (!written.has('opened' + name)) write({ [isData && !isRunner ? 'observing' : 'loading']: name })
  written.add('opened' + name)
  if (isData ? !isRunner : !state.opened) note('files', name, state.test)
  else if (!isData) state.opened?.add(name)
}

/**
 * Returns a stand-in for process.env that notes what is read from it.
 * @param {NodeJS.ProcessEnv} env
 * @param {boolean} ofTests whether a running test file reads its variables there
 */
function watchVariables(env, ofTests) {
  /** @type {{ file: string, keys: Set<string | symbol> } | undefined} The runner goes through all variables to hand them on. That is no read by name. */
  let copy
  /** @param {string | symbol} key */
  const read = (key) => {
    if (copy?.keys.has(key) && stack(6)[0] === copy.file) return
    if (typeof key === 'string') note('variables', key, ofTests ? state.test : undefined)
  }
  return new Proxy(env, {
    ownKeys(real) {
      const { file, files, test, isRunner } = caller()
      const forConfig = !test && !request.native && files.some((name) => /\.timestamp-|^(?!node:|.*node_modules)/.test(name)) // as with loadEnv
      const keys = Reflect.ownKeys(real)
      if ((isRunner && !forConfig) || loggers.test(file)) {
        copy = { file: files[0], keys: new Set(keys) }
        queueMicrotask(() => (copy = undefined))
      } else {
        note('traits', 'enumerates', ofTests ? test : undefined)
      }
      return keys
    },
    getOwnPropertyDescriptor: (real, key) => (copy?.keys.has(key) || read(key), Reflect.getOwnPropertyDescriptor(real, key)),
    get: (real, key) => (read(key), copy?.keys.delete(key), Reflect.get(real, key)),
    has: (real, key) => (read(key), Reflect.has(real, key)),
    set: (real, key, value) => Reflect.set(real, key, value),
  })
}

function start() {
  for (const [how, names] of /** @type {const} */ ([
    ['open', ['readFile', 'open', 'copyFile']],
    ['stat', ['stat', 'lstat', 'access', 'exists']],
    ['list', ['readdir', 'opendir']],
  ])) {
    for (const name of names) {
      for (const [holder, method] of /** @type {const} */ ([[fs, name], [fs, name + 'Sync'], [fs.promises, name]])) {
        watch(holder, method, ([target, options]) => (options?.recursive ? escapes() : looked(how, target)))
      }
    }
  }
  for (const holder of [fs, fs.promises]) for (const name of ['cp', 'cpSync', 'glob', 'globSync']) watch(holder, name, escapes)
  watch(childProcess.ChildProcess.prototype, 'spawn', escapes)
  for (const name of ['spawnSync', 'execSync', 'execFileSync']) watch(childProcess, name, escapes)
  watch(require('node:worker_threads'), 'Worker', escapes)
  process.env = watchVariables(process.env, request.runner !== 'jest')
}

/** Notes a call that reads what cannot be seen from here: a process, a thread, or a walk through folders. */
function escapes() {
  const { test, isRunner } = caller()
  if (!isRunner && !state.searching) note('traits', 'spawns', test)
}

module.exports = { during, loaders, note, stack, start, state, watch, watchVariables }
