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

/** @param {unknown[]} args */
module.exports = async function run(...args) {
  try {
    return await circus()(...args)
  } finally {
    const loaded = Object.keys(require.cache)
    observe.report([String(args[4])], {
      isolated: true,
      typed: loaded.some((file) => /[\\/]ts-jest[\\/]/.test(file)),
      main: loaded.flatMap((file) => ownScript(file) ?? []),
    })
  }
}
