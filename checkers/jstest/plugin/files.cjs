// Sees whether a test file leaves files other than it found them.
'use strict'
const fs = require('node:fs')
const path = require('node:path')
const { watch } = require('./access.cjs')
const { absolute } = require('./record.cjs')

const { existsSync } = fs

/** @type {Map<string, boolean>} whether each path that has been changed was there before */
const changed = new Map()
/** @type {string[]} how the names of the new temporary folders begin. No other test can know those. */
let temporary = []

/** @param {unknown} target */
function note(target) {
  const file = typeof target === 'string' || target instanceof URL ? absolute(String(target)) : undefined
  if (file && !changed.has(file) && !file.startsWith('/dev/')) changed.set(file, existsSync(file))
}

/** Logs are left out, since tests add to them and do not read them. */
function start() {
  /** @type {Record<string, (args: any[]) => unknown>} */
  const calls = {
    'writeFile': ([file, , options]) => !String(options?.flag).startsWith('a') && note(file),
    'open': ([file, flags]) => (typeof flags === 'number' ? flags & 3 : /^w|r\+/.test(flags)) && note(file),
    'rm rmdir unlink truncate chmod': ([file]) => note(file),
    'mkdir': ([folder]) => !existsSync(folder) && note(folder),
    'copyFile cp link symlink': ([, to]) => note(to),
    'rename': ([from, to]) => (note(from), note(to)),
    'mkdtemp': ([prefix]) => temporary.push(path.resolve(prefix + 'x').slice(0, -1)),
  }
  for (const [names, before] of Object.entries(calls)) {
    for (const name of names.split(' ')) for (const [holder, method] of /** @type {const} */ ([[fs, name], [fs, name + 'Sync'], [fs.promises, name]])) watch(holder, method, before)
  }
}

/** Says whether anything has been left since the last call. A file that was written and restored counts too. */
function leftAny() {
  const left = [...changed].some(([file, existed]) => (existed || existsSync(file)) && !temporary.some((prefix) => file.startsWith(prefix)))
  changed.clear()
  temporary = []
  return left
}

module.exports = { leftAny, start }
