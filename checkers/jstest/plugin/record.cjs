// Writes the records of the runner's processes into the scratch folder, and names files as the workspace does.
'use strict'
const { appendFileSync, existsSync, mkdirSync, openSync, readdirSync, readFileSync, realpathSync, rmSync, writeSync } = require('node:fs')
const path = require('node:path')
const { fileURLToPath } = require('node:url')
const { threadId } = require('node:worker_threads')

const scratch = path.resolve(__dirname, '..', '..')
const { stringify } = JSON
const { native: realpath } = realpathSync

/**
 * What revalidate asks for. The files in skip are not to run, and with listOnly none is. A native runner has Node load the modules.
 * @type {{ root: string, runner: string, native: boolean, majors: number[], skip: string[], listOnly: boolean, watchMemory: boolean, untraced: boolean, cache: string }}
 */
const request = JSON.parse(readFileSync(path.join(scratch, 'request'), 'utf8'))

/** @type {number | undefined} */
let out

/** @param {object} record */
function write(record) {
  out ??= openSync(path.join(scratch, `${process.pid}-${threadId}.jsonl`), 'a')
  writeSync(out, stringify(record) + '\n')
}

// Linux refuses a longer one. A test of that would else have each of its thousands of folders looked up.
const longestPath = 4096

/**
 * @param {string} file
 * @returns {string} the path with links resolved, as far as it exists
 */
function physical(file) {
  try {
    return realpath(file)
  } catch {
    const folder = path.dirname(file)
    return folder === file || file.length > longestPath ? file : path.join(physical(folder), path.basename(file))
  }
}

/** @param {string} file a path or a file URL */
const absolute = (file) => path.resolve(file.startsWith('file:') ? fileURLToPath(file) : file)

/**
 * @param {string} file a path or a file URL
 * @param {boolean} [resolved] whether it is known to pass through no link
 * @returns {string | undefined} its name, if it is the project's own and no installed package
 */
function own(file, resolved) {
  file = absolute(file)
  const name = path.relative(request.root, resolved ? file : physical(file)).replaceAll(path.sep, '/')
  return /^\.\.(\/|$)|(^|\/)node_modules(\/|$)/.test(name) || path.isAbsolute(name) ? undefined : name
}

/**
 * Returns a function that works out its answer for each text once.
 * @template T
 * @param {(text: string) => T} compute
 * @returns {(text: string) => T}
 */
function memoize(compute) {
  const answers = new Map()
  return (text) => (answers.has(text) ? answers : answers.set(text, compute(text))).get(text)
}

/** Returns the name of a script, if it is the project's. Its URL may be that of no file at all. */
const ownScript = memoize((url) => {
  const isFile = url.startsWith('file:') || path.isAbsolute(url)
  return isFile && !/[\\/]node_modules[\\/]/.test(url) ? own(url.replace(/(\?|%3F)[^\\/]*$/, '')) : undefined
})

/**
 * Says that this process is the runner, and ends it unless its version is supported.
 * @param {string} version
 */
function identify(version) {
  // Where tracing may have disturbed a command, that runs again, and only its second run counts.
  for (const name of readdirSync(scratch)) if (name.endsWith('.jsonl') && !name.startsWith(`${process.pid}-`)) rmSync(path.join(scratch, name))
  write({ joined: true })
  if (request.majors.includes(parseInt(version))) return
  write({ unsupported: version })
  process.exit(1)
}

/**
 * Ends the runner, since its command cannot be used.
 * @param {string} why and what to do
 */
function refuse(why) {
  write({ joined: true, refused: why })
  process.exit(1)
}

/** Returns the name of a test file. */
const unitOf = memoize((file) => own(file) ?? path.resolve(file))

const skip = new Set(request.skip)
/** @param {string} unit */
const isWanted = (unit) => !request.listOnly && !skip.has(unit)

/**
 * Reports the test files that the runner found, and returns those that are to run.
 * @template T
 * @param {T[]} tests
 * @param {(test: T) => string} pathOf
 * @param {boolean} isolated whether each file gets modules and globals of its own; if not, all run
 */
function select(tests, pathOf, isolated) {
  const names = tests.map((test) => unitOf(pathOf(test)))
  write({ listed: true, tests: names, entangled: !isolated })
  const chosen = tests.filter((_test, i) => isWanted(names[i]))
  return isolated || chosen.length === 0 ? chosen : tests
}

/**
 * Tags a folder as a cache, so that nothing in it is an input.
 * @param {string} folder
 */
function tagCache(folder) {
  try {
    mkdirSync(folder, { recursive: true })
    appendFileSync(path.join(folder, 'CACHEDIR.TAG'), existsSync(path.join(folder, 'CACHEDIR.TAG')) ? '' : 'Signature: 8a477f597d28d172789f06886806bc55\n')
  } catch {} // the runner cannot write there either
}

module.exports = { absolute, identify, isWanted, memoize, own, ownScript, physical, refuse, request, scratch, select, tagCache, unitOf, write }
