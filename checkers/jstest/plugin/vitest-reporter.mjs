// Chooses the test files that vitest runs, and reports its verdict on each.
import { createRequire } from 'node:module'
import { resolve, sep } from 'node:path'

const require = createRequire(import.meta.url)
/** @type {typeof import('./access.cjs')} */
const { during } = require('./access.cjs')
/** @type {typeof import('./findings.cjs')} */
const { cut, finding, plain } = require('./findings.cjs')
/** @type {typeof import('./record.cjs')} */
const { identify, own, ownScript, physical, request, select, tagCache, write } = require('./record.cjs')

/** @typedef {import('vitest/node').SerializedError} Failure */

/** @param {Failure} error */
function stackOf(error) {
  const frames = [...(error.stacks ?? [])].map((frame) => `    at ${frame.file}:${frame.line}:${frame.column}\n`)
  const place = /** @type {{ file?: string, line?: number } | undefined} */ (error.loc)
  return (place?.file ? `    at ${place.file}:${place.line}:0\n` : '') + (frames.join('') || (error.stack ?? ''))
}

/**
 * Oxc gives the place of a syntax error only in the heading of a drawing, as "[ FILE:LINE:COLUMN ]".
 * @param {string} testPath
 * @param {string} title
 * @param {Failure} error
 */
function findingOf(testPath, title, error) {
  const syntax = /^\[PARSE_ERROR\] (?:Error: )?(.*)\n *╭─\[ (.+):(\d+):(\d+) \]$/m.exec(plain(error.message ?? ''))
  if (syntax) return finding(testPath, title, `SyntaxError: ${syntax[1]}`, `${resolve(syntax[2] ?? '')}:${syntax[3]}:${syntax[4]}`)
  return finding(testPath, title, `${error.name}: ${error.message}`, stackOf(error))
}

/**
 * @param {string} testPath
 * @param {{ title: string, error: Failure }[]} failures
 */
function describe(testPath, failures) {
  const firsts = failures.filter(({ title }, i) => i === 0 || title !== failures[i - 1].title)
  return {
    findings: firsts.map(({ title, error }) => findingOf(testPath, title, error)),
    log: plain(failures.map(({ title, error }) => `FAIL ${title}\n${error.name}: ${error.message}\n${error.diff ?? ''}\n${stackOf(error)}\n`).join('')),
  }
}

/** @param {import('vitest/node').TestSpecification} specification */
function isIsolated({ pool, project: { config } }) {
  // Version 3 has these options for each pool.
  const options = Reflect.get(config, 'poolOptions')?.[pool] ?? {}
  return pool.startsWith('vm') || pool === 'typescript' || ((options.isolate ?? config.isolate) && !options.singleFork && !options.singleThread)
}

/**
 * Returns the project's modules that something other than its own JavaScript loads: vitest, a package or a component file.
 * @param {import('vitest/node').Vitest} vitest
 */
function exposed(vitest) {
  const graphs = vitest.projects.flatMap(({ vite }) => Object.values(vite.environments ?? { vite })).map(({ moduleGraph }) => moduleGraph)
  /** @typedef {{ id: string | null, importers: Iterable<Node> }} Node */
  const isOwn = (/** @type {Node} */ { id }) => /\.[cm]?[jt]sx?$/.test(id ?? '') && ownScript(id ?? '') !== undefined
  return graphs
    .flatMap((graph) => /** @type {Node[]} */ ([...graph.idToModuleMap.values()]))
    .filter(({ importers: [...all] }) => all.length === 0 || !all.every(isOwn))
    .flatMap(({ id }) => ownScript(id ?? '') ?? [])
}

export default class Reporter {
  /** @type {import('vitest/node').Vitest | undefined} */
  vitest
  /** @type {Set<string>} */
  reported = new Set()

  /** @param {import('vitest/node').Vitest} vitest */
  onInit(vitest) {
    if (!(Symbol.for('revalidate') in process)) process.exit(0) // without the preloaded part, nothing can be seen
    identify(vitest.version ?? '1')
    process.once('exit', Reflect.get(process, Symbol.for('revalidate')).noteNative)
    this.vitest = vitest
    const configs = [vitest.vite, ...vitest.projects.map((project) => project.vite)].map(({ config }) => config)
    const named = (/** @type {string[]} */ files) => files.flatMap((file) => own(file) ?? [])
    const caches = configs.map((config) => physical(config.cacheDir))
    write({ files: named(configs.flatMap((config) => config.configFileDependencies)), caches })
    caches.filter((folder) => !folder.startsWith(request.root + sep)).forEach(tagCache) // as when node_modules is a link
    // A config can turn on the cache of compiled modules, which would hide what a plugin reads. Versions 5 and 4 keep it here.
    const compiled = Reflect.get(vitest.cache, '_modules') ?? Reflect.get(vitest, '_fsCache')
    if (compiled) compiled.generateCachePath = () => null
    // A search that enters .git would depend on every commit.
    for (const { config } of vitest.projects) config.exclude = [...config.exclude, '**/.git/**']
    during(vitest, 'initializeGlobalSetup', 'settingUp')
    // File names on the command line would match as parts of other names, and hide which test files there are.
    const finder = Reflect.get(vitest, 'specifications')
    during(finder, 'getRelevantTestSpecifications', 'searching')
    const find = finder.getRelevantTestSpecifications
    finder.getRelevantTestSpecifications = async (/** @type {unknown[]} */ ...args) => {
      /** @type {import('vitest/node').TestSpecification[]} */
      const found = await find.apply(finder, args)
      const chosen = select(found, ({ moduleId }) => moduleId, found.every(isIsolated))
      if (chosen.length > 0) return chosen
      write({ ended: true })
      process.exit(0)
    }
  }

  /** @param {import('vitest').UserConsoleLog} log */
  onUserConsoleLog({ taskId, content }) {
    const file = this.vitest?.state.idMap.get(taskId ?? '')?.file.filepath
    if (file) write({ test: own(file), log: plain(cut(content, 1 << 16)) + '\n' })
  }

  /** @param {import('vitest/node').TestModule} module */
  onTestModuleEnd(module) {
    this.reported.add(module.id)
    const tests = [...module.children.allTests()]
    const failures = [
      ...module.errors().map((error) => ({ title: '', error })),
      ...[...module.children.allSuites()].flatMap((suite) => suite.errors().map((error) => ({ title: suite.fullName, error }))),
      ...tests.flatMap((test) => (test.ok() ? [] : (test.result().errors ?? [])).map((error) => ({ title: test.fullName, error }))),
    ]
    const state = module.state()
    // A test that is expected to fail passes by failing, and so is no more evidence than a skipped one.
    const cases = tests.map((test) => [test.fullName, !test.ok() ? 'failed' : test.result().state === 'passed' && !test.options.fails ? 'passed' : 'skipped'])
    const passed = cases.some(([, outcome]) => outcome === 'passed') ? 'passed' : 'skipped'
    const verdict = state === 'failed' || !module.ok() ? 'failed' : state === 'passed' || state === 'skipped' ? passed : 'unfinished'
    // Setting up the environment and loading the modules often take longer than the tests.
    const { environmentSetupDuration, prepareDuration, setupDuration, collectDuration, duration } = module.diagnostic()
    const seconds = (environmentSetupDuration + prepareDuration + setupDuration + collectDuration + duration) / 1000
    write({ test: own(module.moduleId), verdict, cases, seconds, ...describe(module.moduleId, failures) })
  }

  /**
   * @param {readonly import('vitest/node').TestModule[]} modules
   * @param {readonly Failure[]} errors those that were thrown outside any test
   */
  onTestRunEnd(modules, errors) {
    // In version 3, a file that fails to load has no end of its own.
    modules.filter((module) => !this.reported.has(module.id) && module.state() === 'failed').forEach((module) => this.onTestModuleEnd(module))
    if (this.vitest) write({ exposed: exposed(this.vitest) })
    for (const error of errors) {
      const testPath = error.VITEST_TEST_PATH
      if (typeof testPath === 'string') write({ test: own(testPath), verdict: 'failed', late: true, ...describe(testPath, [{ title: 'unhandled', error }]) })
      else write({ runError: plain(String(error.message)) })
    }
    write({ ended: true })
  }
}
