// Follows mocha, which loads all the test files into one process and then runs their tests. All are always loaded, and only
// the tests of some are left out. With --parallel, each worker loads and runs whichever files it is given, and all run.
'use strict'
const { readFileSync } = require('node:fs')
const path = require('node:path')
const access = require('./access.cjs')
const { cut, describe, plain } = require('./findings.cjs')
const native = require('./native.cjs')
const { identify, isWanted, physical, refuse, request, unitOf, write } = require('./record.cjs')
const requires = require('./requires.cjs')
const scripts = require('./scripts.cjs')
const writes = require('./writes.cjs')

/** @typedef {{ file?: string, fn?: Function, type?: string, parent?: Runnable, root?: boolean, state?: string, fullTitle(): string, retriedTest?(): Runnable | undefined }} Runnable a test, a hook or a suite */

/** @type {WeakMap<object, Error>} where the function of each test and hook was declared, since a timeout names no line */
const declarations = new WeakMap()
/** @type {string | undefined} the file that is being loaded, or whose tests are running */
let current
/** @type {((complete: boolean, code?: number) => void) | undefined} reports the verdicts of the run that is under way */
let conclude
/** @type {[string, object][]} the namespaces of the ES modules that loading the test files has loaded */
const namespaces = []
/** whether this process is to find what each file leaves for the later ones */
let watches = false

/**
 * @param {string} file
 * @param {string} title
 * @param {unknown} error
 * @param {Function} [fn]
 */
function fail(file, title, error, fn) {
  const { found, log } = describe(file, title, error, fn && declarations.get(fn)?.stack)
  write({ test: unitOf(file), verdict: 'failed', late: true, findings: [found], log })
}

/** @type {(test: Runnable | undefined, suite: Runnable | undefined) => boolean} */
const isWithin = (test, suite) => test !== undefined && (test === suite || isWithin(test.parent, suite))

/**
 * Leaves out the tests of the files that are not wanted, and returns the others. All run unless what they leave in memory can be watched.
 * @param {any} mocha has applied any `only`
 * @param {string[]} files
 */
function choose({ suite }, files) {
  // Tests outside any suite come first, so their files may not run one after another.
  const turns = [...suite.tests, ...suite.suites].map(({ file }) => files.indexOf(file))
  if (!watches || turns.some((turn, i) => turn < (turns[i - 1] ?? 0))) {
    writes.giveUp()
    return files
  }
  for (const kind of ['tests', 'suites']) suite[kind] = suite[kind].filter((/** @type {{ file: string }} */ { file }) => isWanted(unitOf(file)))
  return files.filter((file) => isWanted(unitOf(file)))
}

/** @param {any} suite */
const hooksOf = (suite) => ['_beforeAll', '_beforeEach', '_afterEach', '_afterAll'].flatMap((kind) => suite[kind].map((/** @type {Runnable} */ { fn }) => fn))
/** @param {any} suite */
const sizeOf = (suite) => hooksOf(suite).length + suite.tests.length + suite.suites.length

/**
 * @param {any} mocha
 * @param {any} runner has yet to start
 */
function followTests(mocha, runner) {
  /** @type {string[]} */
  const listed = mocha.files.map((/** @type {string} */ file) => path.resolve(file))
  let files = listed
  /** @type {Map<Runnable, string>} The verdict of each test. Those that `only` or a pattern leave out keep an empty one. */
  const verdicts = new Map()
  /** @type {Map<string, number>} */
  const seconds = new Map()
  /** @type {{ hook: Runnable, error: unknown }[]} */
  const failedHooks = []
  const collect = () => mocha.suite.eachTest((/** @type {Runnable} */ test) => verdicts.set(test, verdicts.get(test) ?? ''))
  /** @type {(runnable: Runnable) => string} A test belongs to the file of its outermost suite. */
  const fileOf = ({ file, parent }) => (parent?.parent ? fileOf(parent) : file && listed.includes(file) ? file : (current ?? files[0]))
  let since = native.now()
  let size = 0
  /** @param {string} [file] has its turn from now on; without one, what runs counts for all */
  const enter = (file) => {
    if (file === current) return
    if (current) seconds.set(current, (seconds.get(current) ?? 0) + native.now() - since)
    const counts = native.credit(current && unitOf(current))
    if (seconds.size === 0) {
      const { suite, constructor: Mocha } = mocha
      writes.start(namespaces, [suite.ctx, ...hooksOf(suite)], [Mocha, Mocha.Runner, Mocha.Runnable, Mocha.Suite], counts)
      size = sizeOf(suite)
    } else if (current && !mocha.isWorker) {
      if (sizeOf(mocha.suite) !== size) writes.giveUp() // a test has added to the root suite
      writes.after(current, counts)
    }
    current = file
    since = native.now()
  }
  /** @type {(test: Runnable, verdict: string) => void} */
  const judge = (test, verdict) => {
    const first = test.retriedTest?.() ?? test
    if (verdicts.get(first) !== 'failed') verdicts.set(first, verdict)
  }
  collect()
  runner.fullStackTrace = true // or else it makes paths relative
  runner.on('start', () => (collect(), (files = choose(mocha, files))))
  runner.on('hook', (/** @type {Runnable} */ hook) => mocha.suite._afterAll.includes(hook) && enter(undefined))
  for (const event of ['suite', 'test']) runner.on(event, (/** @type {Runnable} */ next) => next.parent && enter(fileOf(next)))
  runner.on('pass', (/** @type {Runnable} */ test) => judge(test, mocha.options.dryRun ? 'skipped' : 'passed'))
  runner.on('pending', (/** @type {Runnable} */ test) => judge(test, 'skipped'))
  runner.on('fail', (/** @type {Runnable} */ failed, /** @type {unknown} */ error) => {
    if (failed.type === 'test') judge(failed, 'failed')
    else failedHooks.push({ hook: failed, error })
    fail(fileOf(failed), failed.fullTitle(), error, failed.fn)
  })
  conclude = (complete, code) => {
    if (code && current) fail(current, '', `the process exited with ${code}`)
    conclude = undefined
    const all = [...verdicts].map(([test, verdict]) => ({ test, file: fileOf(test), verdict, cause: verdict ? undefined : failedHooks.find(({ hook }) => isWithin(test, hook.parent)) }))
    const failedIn = new Set(failedHooks.map(({ hook }) => fileOf(hook)))
    enter(undefined)
    for (const file of new Set(files)) {
      const tests = all.filter((test) => test.file === file)
      // A hook that fails keeps the tests of its suite from running. That of the root suite does so in all files.
      const cause = tests.find((test) => test.cause)?.cause
      if (cause && !failedIn.has(file)) fail(file, cause.hook.fullTitle(), cause.error, cause.hook.fn)
      const cases = tests.map((test) => [test.test.fullTitle(), test.cause ? 'failed' : test.verdict || 'skipped'])
      const verdict = !complete && tests.some((test) => !test.verdict) ? 'unfinished' : tests.some((test) => test.verdict === 'passed') ? 'passed' : 'skipped'
      write({ test: unitOf(file), verdict, cases, seconds: seconds.get(file) })
      if (!seconds.has(file)) write({ observed: unitOf(file) })
    }
    if (watches) requires.report(files)
    if (mocha.isWorker) native.report() // it may be killed once it has no more to do
  }
  runner.prependOnceListener('end', () => conclude?.(!runner._abort))
}

/**
 * @param {any} Mocha
 * @param {string} version
 * @param {typeof import('./preload.cjs')} observer
 */
function follow(Mocha, version, observer) {
  const { loadFilesAsync, run } = Mocha.prototype
  /** @type {any} the instance of the command line, as opposed to those that tests make */
  let ours
  /** @type {(mocha: any, entangled: boolean) => void} */
  const list = (mocha, entangled) => {
    native.lead(version)
    if (mocha.options.watch) refuse('mocha would never end; take `watch` out of its options, and use `revalidate watch`')
    const tests = mocha.files.map(unitOf)
    write({ listed: true, ordered: true, tests, entangled })
    if (tests.some(isWanted)) return
    write({ ended: true })
    process.exit(0)
  }
  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...args) {
    if (ours && !this.isWorker) return loadFilesAsync.apply(this, args)
    if (!this.isWorker) list(this, false)
    observer.join()
    ours = this.bail(false)
    watches = request.watchMemory && !this.isWorker
    if (watches) requires.start(this.files)
    this.suite.on('pre-require', (/** @type {unknown} */ _globals, /** @type {string} */ file) => (current = path.resolve(file)))
    try {
      await loadFilesAsync.apply(this, args)
      if (!watches) return
      native.credit()
      for (const url of scripts.esModules()) await import(url).then((namespace) => namespaces.push([url, namespace]), () => {}) // no test can use one that failed to load
    } catch (error) {
      fail(current ?? this.files[0], '', error)
      write({ ended: true })
      throw error
    } finally {
      current = undefined
    }
  }
  Mocha.prototype.run = function (/** @type {unknown[]} */ ...args) {
    // The process that hands the files to workers loads none.
    const delegates = !ours && (this.options.parallel || this.options.watch)
    if (delegates) list(Object.assign(this, { options: { ...this.options, bail: false } }), true)
    const runner = run.apply(this, args)
    if (this === ours) followTests(this, runner)
    if (delegates || (this === ours && !this.isWorker)) runner.prependOnceListener('end', () => write({ ended: true }))
    return runner
  }
  /** @param {unknown} fn */
  const declare = (fn) => typeof fn === 'function' && declarations.set(fn, new Error())
  access.watch(Mocha.Suite.prototype, 'addTest', ([test]) => declare(test.fn))
  access.watch(Mocha.Suite.prototype, '_createHook', ([, fn]) => declare(fn))
  for (const method of ['log', 'info', 'warn', 'error']) {
    access.watch(console, method, (args) => current && !/mocha.lib.reporters/.test(access.stack(8)[0] ?? '') && write({ test: unitOf(current), log: plain(cut(args.join(' '), 1 << 16)) + '\n' }))
  }
  native.atExit((code) => {
    if (conclude) write({ ended: true })
    conclude?.(false, code)
    if (!request.listOnly) native.report()
  })
}

/** @param {typeof import('./preload.cjs')} observer */
module.exports = (observer) => {
  const folder = /^(.*[\\/]mocha)[\\/](bin[\\/]|lib[\\/](cli[\\/]cli|nodejs[\\/]worker))/.exec(physical(process.argv[1] ?? ''))?.[1]
  if (folder === undefined) return
  const { version } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'))
  if (!request.majors.includes(parseInt(version))) identify(version)
  write({ joined: true })
  access.start()
  if (request.watchMemory) require('./files.cjs').start()
  follow(require(path.join(folder, 'lib', parseInt(version) < 12 ? 'mocha.js' : 'mocha.cjs')), version, observer)
  native.startCounting()
}
