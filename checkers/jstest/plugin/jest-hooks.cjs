// Wraps some of jest's modules as they load. A flag could do as much, but would replace a setting of the project.
'use strict'
const { readFileSync } = require('node:fs')
const Module = require('node:module')
const path = require('node:path')
const { during } = require('./access.cjs')
const { identify, own, request, scratch, select, tagCache, write } = require('./record.cjs')

/**
 * @param {any} core the exports of @jest/core
 * @param {string} folder
 */
function wrapSearch({ SearchSource: { prototype } }, folder) {
  identify(JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8')).version)
  if (request.cache) tagCache(request.cache)
  const { getTestPaths } = prototype
  prototype.getTestPaths = async function (/** @type {unknown[]} */ ...args) {
    /** @type {{ tests: { path: string }[] }} */
    const found = await getTestPaths.apply(this, args)
    return { ...found, tests: select(found.tests, (test) => test.path, true) }
  }
}

/**
 * Reports the modules whose types ts-jest checks, which it does unless it is known to take each by itself.
 * They are compiled anew in each run, since its cache misses a change to a type that is several imports away.
 * @param {any} exports
 */
function wrapTypeChecker({ TsJestTransformer: { prototype } }) {
  const { getCacheKey } = prototype
  prototype.getCacheKey = function (/** @type {string} */ text, /** @type {string} */ file, /** @type {object} */ options) {
    const key = getCacheKey.call(this, text, file, options)
    if (this._configsFor?.(options).isolatedModules) return key
    write({ typed: own(file, true) })
    return key + scratch
  }
}

/**
 * @param {(...args: unknown[]) => Promise<unknown>} run jest-circus, which is loaded before the setup files of any test file
 * @param {typeof import('./preload.cjs')} observer
 */
function wrapRunner(run, observer) {
  observer.join()
  // A test that runs in jest's own process sees its arguments, so those that revalidate added are taken away.
  const added = process.argv.lastIndexOf('--watchman=false')
  if (added > 0) process.argv.splice(added)
  return async (/** @type {unknown[]} */ ...args) => {
    observer.begin()
    try {
      return await run(...args)
    } finally {
      observer.report(String(args[4]), true)
    }
  }
}

/** @param {typeof import('./preload.cjs')} observer */
module.exports = (observer) => {
  const prototype = /** @type {{ load(this: Module, file: string): void }} */ (/** @type {unknown} */ (Module.prototype))
  const { load } = prototype
  prototype.load = function (file) {
    load.call(this, file)
    const core = /^(.*[\\/]@jest[\\/]core)[\\/]build[\\/](index|jest)\.js$/.exec(file)
    if (/[\\/]jest-haste-map[\\/]build[\\/]index\.js$/.test(file)) during(this.exports.default.getStatic?.({ haste: {} }).prototype ?? {}, 'build', 'searching')
    if (file.endsWith('ts-jest-transformer.js')) wrapTypeChecker(this.exports)
    if (core) wrapSearch(this.exports, core[1])
    if (core) process.once('exit', observer.noteNative)
    if (/[\\/]jest-circus[\\/](build[\\/])?runner\.js$/.test(file)) this.exports = wrapRunner(this.exports.default ?? this.exports, observer)
  }
}
