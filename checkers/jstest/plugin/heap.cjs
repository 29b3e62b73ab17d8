// Reads what objects hold, without running any of the project's code.
'use strict'
const { types } = require('node:util')
const { ask } = require('./scripts.cjs')

// A test may leave stubs in their places.
const { apply, getOwnPropertyDescriptor, getPrototypeOf, isExtensible, ownKeys } = Reflect
const [eachOfMap, eachOfSet, timeOf] = [Map.prototype.forEach, Set.prototype.forEach, Date.prototype.getTime]

/** @typedef {unknown[]} Contents keys, each followed by its value */

/** @type {(object: object, key: string | symbol) => boolean} */
const describesCall = (object, key) => typeof object === 'function' && (key === 'caller' || key === 'arguments')

/** @type {(object: object, key: string | symbol) => unknown} An accessor stands for its value. */
function valueOf(object, key) {
  const property = getOwnPropertyDescriptor(object, key)
  return property?.get ?? property?.set ?? property?.value
}

/**
 * Returns the properties and entries of an object.
 * @param {any} object
 * @returns {Contents}
 */
function visible(object) {
  if (types.isProxy(object)) return []
  if (types.isArrayBufferView(object)) return ['[[Bytes]]', object.byteLength && Buffer.from(object.buffer, object.byteOffset, object.byteLength).toString('latin1')]
  /** @type {Contents} */
  const contents = ['[[Prototype]]', getPrototypeOf(object), '[[Extensible]]', isExtensible(object)]
  for (const key of ownKeys(object)) if (!describesCall(object, key)) contents.push(key, valueOf(object, key))
  const each = types.isMap(object) ? eachOfMap : types.isSet(object) && eachOfSet
  if (each) apply(each, object, [(/** @type {unknown} */ value, /** @type {unknown} */ key) => contents.push(key, value)])
  if (types.isDate(object)) contents.push('[[Time]]', apply(timeOf, object, []))
  return contents
}

/**
 * Says, without making a list, whether visible would return the same as it did. It may say no in error.
 * @param {any} object
 * @param {Contents} contents
 */
function looksTheSame(object, contents) {
  if (contents[0] !== '[[Prototype]]' || contents[1] !== getPrototypeOf(object) || contents[3] !== isExtensible(object)) return false
  let at = 4
  for (const key of ownKeys(object)) {
    if (describesCall(object, key)) continue
    if (contents[at] !== key || contents[at + 1] !== valueOf(object, key)) return false
    at += 2
  }
  return at === contents.length && !types.isMap(object) && !types.isSet(object)
}

/** @param {object} object */
const mayHide = (object) => types.isProxy(object) || ![null, Object.prototype, Array.prototype, Map.prototype, Set.prototype, RegExp.prototype].includes(getPrototypeOf(object)) && !types.isArrayBufferView(object)

/** @type {{ objects?: object[], values?: any[] }} Objects pass through this on their way to and from the inspector. */
const exchange = Object.create(null)
Object.defineProperty(process, Symbol.for('revalidate.exchange'), { value: exchange })
/** @type {string | undefined} */
let exchangeID

const internalSlots = /^(#|\[\[(Scopes|Target|Handler|TargetFunction|BoundThis|PromiseState|PromiseResult|GeneratorState|GeneratorLocation)\]\])/

/**
 * What only the inspector can read of an object.
 * @typedef {object} Hidden
 * @property {Contents} contents private fields, and what is behind a proxy, a promise or a bound function
 * @property {Record<string, unknown>[]} scopes the variables that a function has captured, outermost first
 * @property {{ scriptId: string, lineNumber: number, columnNumber: number }} [place] where a function is written
 */

// The inspector copies every scope of each function, which in a bundle is thousands of variables for each of thousands.
const objectsAtOnce = 32
const mostVariables = 1_000_000

/**
 * Reads what some objects hide. It throws if that is too much to hold.
 * @param {object[]} objects
 */
function hidden(objects) {
  /** @type {Hidden[]} */
  const found = []
  for (let variables = 0; found.length < objects.length; ) {
    const next = inspect(objects.slice(found.length, found.length + objectsAtOnce))
    for (const { scopes } of next) for (const scope of scopes) variables += ownKeys(scope).length
    if (variables > mostVariables) throw new Error('too many variables are captured')
    found.push(...next)
  }
  return found
}

/**
 * @param {object[]} objects
 * @returns {Hidden[]}
 */
function inspect(objects) {
  const objectGroup = 'revalidate'
  const propertiesOf = (/** @type {string} */ objectId) => ask('Runtime.getProperties', { objectId, ownProperties: true })
  const run = (/** @type {string} */ functionDeclaration, /** @type {object[]} */ args) => ask('Runtime.callFunctionOn', { objectId: exchangeID, functionDeclaration, arguments: args, objectGroup }).result
  exchangeID ??= ask('Runtime.evaluate', { expression: 'process[Symbol.for("revalidate.exchange")]' }).result.objectId
  exchange.objects = objects
  const remote = propertiesOf(run('function () { return this.objects }', []).objectId).result
  /** @type {Hidden[]} */
  const found = objects.map(() => ({ contents: [], scopes: [] }))
  const slots = found.flatMap((owner, i) => {
    const { internalProperties = [], privateProperties = [] } = propertiesOf(remote[i].value.objectId)
    owner.place = internalProperties.find((/** @type {{ name: string }} */ { name }) => name === '[[FunctionLocation]]')?.value.value
    return [...internalProperties, ...privateProperties].filter(({ name, value }) => value && internalSlots.test(name)).map(({ name, value }) => ({ owner, name, value }))
  })
  run('function (...values) { this.values = values }', slots.map(({ name, value: { objectId, value, unserializableValue } }) => (name === '[[GeneratorLocation]]' ? { value: value.lineNumber } : { objectId, value, unserializableValue })))
  ask('Runtime.releaseObjectGroup', { objectGroup })
  slots.forEach(({ owner, name }, i) => {
    const value = exchange.values?.[i]
    if (name !== '[[Scopes]]') return void owner.contents.push(name, value)
    for (let at = value.length - 1; at >= 0; at--) if (!/^(Global|Script)$/.test(value[at].description)) owner.scopes.push(value[at].object)
  })
  return found
}

module.exports = { hidden, looksTheSame, mayHide, visible }
