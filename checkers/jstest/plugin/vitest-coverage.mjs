// A coverage provider, since that is how vitest lets one in before a test file loads and after it ends.
import { createRequire } from 'node:module'

/** @type {typeof import('./observe.cjs')} */
const observe = createRequire(import.meta.url)('./observe.cjs')

export default {
  startCoverage: observe.start,
  takeCoverage() {
    /** @type {{ __vitest_worker__?: { filepath?: string } }} */
    const { __vitest_worker__: worker } = /** @type {object} */ (globalThis)
    if (worker?.filepath) observe.report([worker.filepath], { isolated: false })
  },
  getProvider() {
    let options = {}
    return {
      name: 'revalidate',
      /** @param {{ config: { coverage: object } }} vitest */
      initialize(vitest) {
        options = vitest.config.coverage
      },
      resolveOptions: () => options,
      clean() {},
      onAfterSuiteRun() {},
      generateCoverage() {},
      reportCoverage() {},
    }
  },
}
