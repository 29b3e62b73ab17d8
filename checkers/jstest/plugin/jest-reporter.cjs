// Reports jest's verdict on each test file.
'use strict'
const { cut, finding, plain } = require('./findings.cjs')
const { own, write } = require('./record.cjs')

/**
 * Babel gives the place of a syntax error as "FILE: what (LINE:COLUMN)", below a page of advice.
 * @param {string} file
 * @param {string} title
 * @param {string} text
 */
function describe(file, title, text) {
  const syntax = /SyntaxError: (.+?): (.*) \((\d+):(\d+)\)$/m.exec(plain(text))
  return syntax ? finding(file, title, `SyntaxError: ${syntax[2]}`, `${syntax[1]}:${syntax[3]}:${syntax[4]}`) : finding(file, title, text, text)
}

module.exports = class Reporter {
  /**
   * @param {unknown} _test
   * @param {import('@jest/test-result').TestResult} result
   */
  onTestResult(_test, result) {
    const { testFilePath: file, testExecError: error } = result
    const findings = result.testResults
      .filter((test) => test.status === 'failed')
      .map(({ fullName, failureMessages: [message = ''] }) => describe(file, fullName, message))
    if (error) findings.push(describe(file, '', `${error.message}\n${error.stack ?? ''}`))
    const printed = (result.console ?? []).map(({ message }) => message + '\n').join('')
    const seconds = (result.perfStats.runtime || 0) / 1000
    // A test that is expected to fail passes by failing, and so is no more evidence than a skipped one.
    const cases = result.testResults.map(({ fullName, status, failing }) => [fullName, status === 'failed' || (status === 'passed' && !failing) ? status : 'skipped'])
    const verdict = error || result.numFailingTests > 0 ? 'failed' : cases.some(([, outcome]) => outcome === 'passed') ? 'passed' : 'skipped'
    write({ test: own(file), verdict, seconds, findings, cases, log: plain(cut(printed, 1 << 16) + (result.failureMessage ?? '')) })
  }

  /**
   * @param {unknown} _contexts
   * @param {import('@jest/test-result').AggregatedResult} results
   */
  onRunComplete(_contexts, results) {
    if (results.runExecError) write({ runError: results.runExecError.message })
    write({ ended: true })
  }
}
