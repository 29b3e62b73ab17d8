// A reporter for `node --test` that writes the verdicts in jest's format.
import { resolve } from 'node:path'
import { fileURLToPath } from 'node:url'

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* report(events) {
  const testResults = []
  for await (const { type, data } of events) {
    if (type !== 'test:pass' && type !== 'test:fail') continue
    const { error, type: kind } = data.details
    if (error ? error.failureType === 'subtestsFailed' : kind === 'suite') continue
    const status = data.todo || data.skip ? 'skipped' : error ? 'failed' : 'passed'
    const file = data.file ?? data.name
    const assertion = { status, failureMessages: [String(error?.cause?.stack ?? error)], location: { line: data.line } }
    testResults.push({ name: file.startsWith('file:') ? fileURLToPath(file) : resolve(file), status, assertionResults: [assertion] })
  }
  yield JSON.stringify({ testResults })
}
