// Turns a runner's error into a finding.
'use strict'
const { inspect, stripVTControlCharacters: plain } = require('node:util')
const { own } = require('./record.cjs')

/**
 * Places a failure at the innermost line of the test's file that a stack names, or else of the project.
 * @param {string} testPath
 * @param {string} title
 * @param {string} message
 * @param {string} stack
 */
function finding(testPath, title, message, stack) {
  const frames = [...plain(stack).matchAll(/(?:file:\/\/)?((?:[A-Z]:\\|\/)[^\n()]*?):(\d+):(\d+)/g)]
    .map(([all, file, row]) => ({ file: own(all.startsWith('file:') ? `file://${file}` : file), line: Number(row) }))
    .filter((frame) => frame.file)
  const home = own(testPath)
  const place = frames.find((frame) => frame.file === home) ?? frames[0] ?? { file: home, line: 0 }
  const lines = plain(message).split('\n').map((text) => text.trim()).filter(Boolean)
  const end = lines.findIndex((text) => text.startsWith('at '))
  const brief = cut(lines.slice(0, end < 0 ? 4 : Math.min(end, 4)).join(' '), 500)
  return { ...place, message: title ? `${title}: ${brief}` : brief }
}

/**
 * Returns the finding for what was thrown, and its text for a log.
 * @param {string} testPath
 * @param {string} title
 * @param {any} error
 * @param {string} [declared] a stack that leads to the test, for an error that names no line of the project
 */
function describe(testPath, title, error, declared = '') {
  const message = typeof error?.message === 'string' ? `${error.name ?? 'Error'}: ${error.message}` : typeof error === 'string' ? error : inspect(error)
  const stack = typeof error?.stack === 'string' ? error.stack : message
  const found = finding(testPath, title, message, withColumns(stack))
  return { found: found.line ? found : finding(testPath, title, message, declared), log: plain(`FAIL ${title}\n${stack.includes(error?.message) ? stack : message + '\n' + stack}\n\n`) }
}

/** @param {string} text in which Node may give the place of a syntax error as a line with just "FILE:LINE" */
const withColumns = (text) => text.replace(/^(\S.*:\d+)$/gm, '$1:0')

/**
 * Shortens a text, with a mark that tells the masking of secrets where one may have been cut.
 * @param {string} text
 * @param {number} limit
 */
const cut = (text, limit) => (text.length > limit ? text.slice(0, limit) + '[…]' : text)

module.exports = { cut, describe, finding, plain, withColumns }
