// Says whether the runner's compiler accepts each file that it is sent: a line of JSON in, "yes" or "no" out.
'use strict'
const { existsSync } = require('node:fs')
const { createRequire } = require('node:module')
const path = require('node:path')
const { createInterface } = require('node:readline')
const { pathToFileURL } = require('node:url')
const vm = require('node:vm')

const [runner, root, loaderInCommand] = process.argv.slice(2)

/**
 * @param {string[]} chain packages, each of which depends on the next
 * @returns {string} the main file of the last
 */
function resolve(...chain) {
  const last = chain.length - 1
  return chain.reduce((from, name, i) => createRequire(from).resolve(i < last ? `${name}/package.json` : name), path.resolve('package.json'))
}

/**
 * @param {string} file
 * @param {string} text
 */
async function compileLikeVite(file, text) {
  new vm.SourceTextModule(/\.[cm]?js$/.test(file) ? text : await stripTypes(file, text))
}

/**
 * Uses Vite's compiler without Vite, which takes several times as long to load.
 * @param {string} file
 * @param {string} text
 */
async function stripTypes(file, text) {
  const loader = path.extname(file).replace(/^\.[cm]?/, '')
  if (!require(resolve('vitest', 'vite/package.json')).dependencies.rolldown) {
    return (await require(resolve('vitest', 'vite', 'esbuild')).transform(text, { loader, format: 'esm', target: 'node18', jsx: 'automatic' })).code
  }
  const { transformSync } = await import(pathToFileURL(resolve('vitest', 'vite', 'rolldown/utils')).href)
  const { code, errors } = transformSync(file, text, { lang: loader })
  if (errors.length > 0) throw errors[0]
  return code
}

/**
 * @param {string} file
 * @param {string} text
 */
function compileLikeJest(file, text) {
  const babel = require(resolve('jest', '@jest/core', 'jest-config', '@babel/core'))
  const options = { filename: file, caller: { name: 'babel-jest', supportsStaticESM: false } }
  if (babel.loadPartialConfigSync(options)?.hasFilesystemConfig()) {
    text = babel.transformSync(text, options)?.code ?? text
  } else if (/\.[cm]?tsx?$/.test(file) && !isInstalled('ts-jest')) {
    babel.parseSync(text, { ...options, parserOpts: { plugins: ['typescript', 'decorators-legacy', ...(file.endsWith('x') ? ['jsx'] : [])] } })
    return
  } else if (/\.[cm]?tsx?$/.test(file)) {
    text = transpile('ts-jest', file, text, 'commonjs')
  }
  if (file.endsWith('.mjs') || (file.endsWith('.js') && typeOf(path.dirname(file)) === 'module')) new vm.SourceTextModule(text)
  else compileCommonJS(text, 'jest')
}

/** @type {(text: string, ...further: string[]) => void} */
const compileCommonJS = (text, ...further) => void vm.compileFunction(text.replace(/^#!/, '//'), ['module', 'exports', 'require', '__dirname', '__filename', ...further])

/**
 * @param {string} user the package whose TypeScript is to compile it
 * @param {string} file
 * @param {string} text
 * @param {string} module the kind to make
 * @returns {string}
 */
function transpile(user, file, text, module) {
  const compilerOptions = { module, target: 'es2022', jsx: 'react' }
  const { outputText, diagnostics } = require(resolve(user, 'typescript')).transpileModule(text, { fileName: file, reportDiagnostics: true, compilerOptions })
  if (diagnostics.length > 0) throw new Error('TypeScript refuses it')
  return outputText
}

/**
 * Unless the command names the loader, a config may name any that is installed. Then each of them has to accept TypeScript, and Node too.
 * @param {string} file
 * @param {string} text
 */
function compileLikeNode(file, text) {
  const mayBeUsed = (/** @type {string} */ name) => (loaderInCommand ? loaderInCommand === name : isInstalled(name))
  const { stripTypeScriptTypes } = /** @type {{ stripTypeScriptTypes?: (text: string) => string }} */ (require('node:module'))
  const outputs = /\.[cm]?js$/.test(file) ? [text] : [
    ...(mayBeUsed('tsx') ? [require(resolve('tsx', 'esbuild')).transformSync(text, { loader: path.extname(file).replace(/^\.[cm]?/, '') }).code] : []),
    ...(mayBeUsed('ts-node') ? [transpile('ts-node', file, text, 'es2022')] : []),
    ...(!loaderInCommand && stripTypeScriptTypes ? [stripTypeScriptTypes(text)] : []),
  ]
  if (outputs.length === 0) throw new Error('its loader is not known')
  const type = { m: 'module', c: 'commonjs' }[path.extname(file)[1]] ?? typeOf(path.dirname(file))
  for (const code of outputs) {
    if (type === 'module' || /^(import|export)\b/m.test(code)) new vm.SourceTextModule(code)
    else compileCommonJS(code)
  }
}

/** @param {string} name */
const isInstalled = (name) => createRequire(path.resolve('package.json')).resolve.paths(name)?.some((folder) => existsSync(path.join(folder, name)))

/**
 * @param {string} folder
 * @returns {string | undefined} the type of the package that it is in
 */
function typeOf(folder) {
  const manifest = path.join(folder, 'package.json')
  return existsSync(manifest) ? require(manifest).type : folder === path.dirname(folder) ? undefined : typeOf(path.dirname(folder))
}

async function serve() {
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line)
    const compile = { jest: compileLikeJest, vitest: compileLikeVite }[runner] ?? compileLikeNode
    try {
      await compile(path.join(root, request.path), Buffer.from(request.data, 'base64').toString())
      console.log('revalidate: yes')
    } catch (error) {
      // esbuild compiles in a process of its own, whose end says nothing about the file.
      if (error instanceof Error && /^The service (was stopped|is no longer running)/.test(error.message)) process.exit(1)
      console.log('revalidate: no')
    }
  }
  process.exit(0)
}

serve()
