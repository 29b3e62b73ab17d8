// Reports jest's verdict on each test file.
'use strict'
const { finding, own, plain, reportOwnModules, write } = require('./record.cjs')

module.exports = class Reporter {
  onRunStart() {
    reportOwnModules()()
  }

  /**
   * @param {unknown} _test
   * @param {import('@jest/test-result').TestResult} result
   */
  onTestResult(_test, result) {
    const { testFilePath: file, testExecError: error } = result
    const findings = result.testResults
      .filter((test) => test.status === 'failed')
      .map(({ fullName, failureMessages: [message = ''] }) => finding(file, fullName, message, message))
    if (error) {
      // Babel gives the place of a syntax error as "FILE: what (LINE:COLUMN)".
      const text = plain(`${error.stack || error.message}`)
      const syntax = /^SyntaxError: (.+?): .*\((\d+):(\d+)\)$/m.exec(text)
      findings.push(finding(file, '', syntax?.[0] ?? (error.message || text), syntax ? `${syntax[1]}:${syntax[2]}:${syntax[3]}` : text))
    }
    const verdict = error || result.numFailingTests > 0 ? 'failed' : result.numPassingTests > 0 ? 'passed' : 'skipped'
    const printed = (result.console ?? []).map(({ message }) => message + '\n').join('')
    const seconds = (result.perfStats.runtime || 0) / 1000
    write({ test: own(file), verdict, seconds, findings, log: plain(printed.slice(0, 1 << 16) + (result.failureMessage ?? '')) })
  }

  /**
   * @param {unknown} _contexts
   * @param {import('@jest/test-result').AggregatedResult} results
   */
  onRunComplete(_contexts, results) {
    if (results.runExecError) write({ stray: results.runExecError.message })
    write({ ended: true })
  }
}
