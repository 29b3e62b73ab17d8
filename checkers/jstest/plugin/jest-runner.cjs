// Stands in for jest's test runner, which is loaded before the setup files of each test file.
'use strict'
const { createRequire } = require('node:module')
const observe = require('./observe.cjs')
const { ownScript } = require('./record.cjs')

observe.start()

/** @returns {(...args: unknown[]) => Promise<unknown>} the runner that comes with this jest */
function circus() {
  const loaded = Object.keys(require.cache)
  const config = loaded.find((file) => /[\\/]jest-config[\\/]/.test(file)) ?? loaded.find((file) => /[\\/]jest-runner[\\/]/.test(file))
  const runner = createRequire(config ?? process.argv[1])('jest-circus/runner')
  return runner.default ?? runner
}

/**
 * Says whether ts-jest checks types across modules. It does unless it is known to take each by itself.
 * @param {string[]} files those of ts-jest that are loaded
 */
function checksTypes(files) {
  /** @type {{ configSet?: { isolatedModules?: boolean } }[]} */
  const configs = files.flatMap((file) => require.cache[file]?.exports?.TsJestTransformer?._cachedConfigSets ?? [])
  return configs.length === 0 || configs.some(({ configSet }) => !configSet?.isolatedModules)
}

/** @param {unknown[]} args */
module.exports = async function run(...args) {
  try {
    return await circus()(...args)
  } finally {
    const loaded = Object.keys(require.cache)
    const tsJest = loaded.filter((file) => /[\\/]ts-jest[\\/]/.test(file))
    observe.report([String(args[4])], {
      isolated: true,
      typed: tsJest.length > 0,
      checked: tsJest.length > 0 && checksTypes(tsJest),
      main: loaded.flatMap((file) => ownScript(file) ?? []),
    })
  }
}
