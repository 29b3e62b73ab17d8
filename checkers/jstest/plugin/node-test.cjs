// Follows `node --test`, which starts a process for each test file. Node has no flag that leaves out files,
// and one more reporter would clash with those of the command. So this comes between the runner and its processes.
'use strict'
const { ChildProcess } = require('node:child_process')
const path = require('node:path')
const { Readable } = require('node:stream')
const access = require('./access.cjs')
const { cut, describe, finding, plain, withColumns } = require('./findings.cjs')
const native = require('./native.cjs')
const { isWanted, refuse, unitOf, write } = require('./record.cjs')

// It tells a process of the runner's which test file it is for.
const variable = 'REVALIDATE_TEST_FILE'

/** @param {(stream: Readable) => void} listen gets this process's TestsStream, before its first event */
function onTestsStream(listen) {
  const { emit } = Readable.prototype
  /** @type {any} */
  const prototype = Readable.prototype
  prototype.emit = function (/** @type {[any, ...any[]]} */ ...args) {
    if (typeof args[0] === 'string' && args[0].startsWith('test:')) {
      delete prototype.emit
      listen(this)
    }
    return Reflect.apply(emit, this, args)
  }
}

/** @param {string[]} flags those of the runner's process */
function followRunner(flags) {
  native.lead(process.versions.node)
  if (/--(experimental-)?test-isolation[= ]none/.test(flags.join(' '))) refuse('node-test needs a process for each test file; take --test-isolation=none out of `command`')
  if (flags.includes('--watch')) refuse('node-test would never end; take --watch out of `command`, and use `revalidate watch`')
  /** @type {string[]} */
  const units = []
  const prototype = /** @type {any} */ (ChildProcess.prototype)
  const { spawn } = prototype
  prototype.spawn = function (/** @type {{ args: string[], envPairs: string[] }} */ options) {
    if (access.stack(8).find((file) => !file.includes('child_process')) !== 'node:internal/test_runner/runner') return spawn.call(this, options)
    const file = path.resolve(options.args.at(-1) ?? '')
    units.push(unitOf(file))
    if (!isWanted(unitOf(file))) return endAtOnce(this)
    followChild(this, file)
    // Node's own coverage is turned off. From version 23, it repeats NODE_OPTIONS as flags, which a test would hand on to what it forks.
    const envPairs = [...options.envPairs.filter((pair) => !pair.startsWith('NODE_V8_COVERAGE=')), `${variable}=${file}`]
    const isOurs = (/** @type {string | undefined} */ arg) => arg?.endsWith(path.join(__dirname, 'preload.cjs'))
    return spawn.call(this, { ...options, envPairs, args: options.args.filter((arg, i, all) => !isOurs(arg) && !(arg === '--require' && isOurs(all[i + 1]))) })
  }
  access.start()
  let planned = false
  onTestsStream((stream) => {
    for (const type of ['test:stdout', 'test:stderr']) stream.on(type, ({ file, message }) => write({ test: unitOf(file), log: plain(cut(message, 1 << 16)) }))
    stream.on('test:plan', () => (planned = true))
  })
  native.atExit(() => planned && write({ listed: true, tests: units, ended: true }))
}

/** @param {ChildProcess} child is not started, and looks to the runner like one without tests */
function endAtOnce(child) {
  Object.assign(child, { stdout: Readable.from([]), stderr: Readable.from([]) })
  setImmediate(() => child.emit('exit', 0, null))
}

/**
 * Reports how long a process took, and a failure that it could not report itself.
 * @param {ChildProcess} child
 * @param {string} file
 */
function followChild(child, file) {
  const start = native.now()
  let errors = ''
  let stopped = ''
  child.once('spawn', () => child.stderr?.on('data', (data) => (errors = (errors + data).slice(-(1 << 16)))))
  child.once('error', (error) => (stopped = `the runner stopped it: ${error.message}`))
  child.once('close', (code, signal) => {
    write({ test: unitOf(file), seconds: native.now() - start })
    if (code === 0 && !stopped) return
    const thrown = /^\w*Error\b[^]*/m.exec(plain(errors))?.[0]
    const message = stopped || thrown || (signal ? `its process was ended by ${signal}` : `its process exited with ${code}`)
    write({ test: unitOf(file), verdict: 'failed', late: true, otherwise: [finding(file, '', message, withColumns(errors))] })
  })
}

/** @param {string} file the test file that this process runs */
function followTests(file) {
  const unit = unitOf(file)
  /** @type {{ name: string, type?: string }[]} the tests whose reports have begun, outermost first. The type is known once they end. */
  const open = []
  /** @type {{ parents: typeof open, name: string, verdict: string }[]} */
  const results = []
  let hasTests = false
  let failed = false
  /** @param {any} test */
  const ended = ({ name, nesting, skip, todo, expectFailure, details: { error, type }, file: declaredIn, line }) => {
    const parents = open.slice(0, nesting)
    const title = [...parents.map((parent) => parent.name), name].join(' > ')
    if (open[nesting]) open[nesting].type = type
    const counts = [skip, todo, expectFailure].every((mark) => mark === undefined || mark === false)
    const fails = error !== undefined && (todo === undefined || todo === false)
    failed ||= fails
    if (type !== 'suite' || (fails && error.failureType !== 'subtestsFailed')) results.push({ parents, name, verdict: fails ? 'failed' : counts ? 'passed' : 'skipped' })
    if (!fails || error.failureType === 'subtestsFailed') return
    const { found, log } = describe(file, title, error.cause ?? error, `${declaredIn}:${line}:0`)
    write({ test: unit, log, [error.failureType === 'cancelledByParent' ? 'otherwise' : 'findings']: [found] })
  }
  onTestsStream((stream) => {
    hasTests = true
    stream.on('test:start', ({ name, nesting }) => (open[nesting] = { name }))
    stream.on('test:pass', ended).on('test:fail', ended)
    // This is how Node tells of an error that came after its test had ended.
    stream.on('test:diagnostic', ({ message }) => {
      if (/^(Error|Warning): .*(uncaughtException|unhandledRejection)/s.test(message)) write({ test: unit, log: message + '\n', findings: [finding(file, '', message, message.replace(/ at (?!\/)(\S+:\d+:\d+)/, ` at ${process.cwd()}/$1`))] })
    })
  })
  native.atExit((code) => {
    native.report(unit)
    // A subtest is part of its test, which a slash says.
    const cases = results.map(({ parents, name, verdict }) => [parents.map((parent) => parent.name + (parent.type === 'suite' ? ' > ' : '/')).join('') + name, verdict])
    // A file that does not use node:test is one test, which passes if it exits with 0.
    write({ test: unit, cases, verdict: failed || code !== 0 ? 'failed' : !hasTests || cases.some(([, verdict]) => verdict === 'passed') ? 'passed' : 'skipped' })
  })
}

/** @param {typeof import('./preload.cjs')} observer */
module.exports = (observer) => {
  const file = process.env[variable]
  if (file === undefined) return void (process.execArgv.includes('--test') && followRunner([...process.execArgv, process.env.NODE_OPTIONS ?? '']))
  delete process.env[variable]
  observer.join()
  observer.begin()
  native.startCounting()
  followTests(file)
  access.start()
}
