// Follows mocha, which loads all the test files into one process and then runs their tests. With --parallel, each worker does so for some files.
'use strict'
const { readFileSync } = require('node:fs')
const path = require('node:path')
const access = require('./access.cjs')
const { cut, describe, plain } = require('./findings.cjs')
const native = require('./native.cjs')
const { identify, physical, refuse, request, select, unitOf, write } = require('./record.cjs')

/** @typedef {{ file?: string, fn?: Function, type?: string, parent?: Runnable, state?: string, fullTitle(): string, retriedTest?(): Runnable | undefined }} Runnable a test, a hook or a suite */

/** @type {WeakMap<object, Error>} where the function of each test and hook was declared, since a timeout names no line */
const declarations = new WeakMap()
/** @type {string | undefined} the file that is being loaded, or whose tests are running */
let current
/** @type {((complete: boolean, code?: number) => void) | undefined} reports the verdicts of the run that is under way */
let conclude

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
 * @param {any} mocha
 * @param {any} runner has yet to start
 */
function followTests(mocha, runner) {
  /** @type {string[]} */
  const files = mocha.files.map((/** @type {string} */ file) => path.resolve(file))
  /** @type {Map<Runnable, string>} The verdict of each test. Those that `only` or a pattern leave out keep an empty one. */
  const verdicts = new Map()
  /** @type {Map<string, number>} */
  const seconds = new Map()
  /** @type {{ hook: Runnable, error: unknown }[]} */
  const failedHooks = []
  const collect = () => mocha.suite.eachTest((/** @type {Runnable} */ test) => verdicts.set(test, verdicts.get(test) ?? ''))
  const fileOf = (/** @type {Runnable} */ { file }) => (file && files.includes(file) ? file : (current ?? files[0]))
  let since = native.now()
  /** @param {string} [file] */
  const enter = (file) => {
    if (file === current) return
    if (current) seconds.set(current, (seconds.get(current) ?? 0) + native.now() - since)
    native.credit(current && unitOf(current))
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
  runner.on('start', collect)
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
  /** @param {any} mocha */
  const list = (mocha) => {
    native.lead(version)
    if (mocha.options.watch) refuse('mocha would never end; take `watch` out of its options, and use `revalidate watch`')
    if (select(mocha.files, String, false).length > 0) return
    write({ ended: true })
    process.exit(0)
  }
  Mocha.prototype.loadFilesAsync = async function (/** @type {unknown[]} */ ...args) {
    if (ours && !this.isWorker) return loadFilesAsync.apply(this, args)
    if (!this.isWorker) list(this)
    observer.join()
    ours = this.bail(false)
    this.suite.on('pre-require', (/** @type {unknown} */ _globals, /** @type {string} */ file) => (current = path.resolve(file)))
    try {
      return await loadFilesAsync.apply(this, args)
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
    if (delegates) list(Object.assign(this, { options: { ...this.options, bail: false } }))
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
  follow(require(path.join(folder, 'lib', parseInt(version) < 12 ? 'mocha.js' : 'mocha.cjs')), version, observer)
  native.startCounting()
}
