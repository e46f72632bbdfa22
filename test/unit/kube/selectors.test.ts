import { expect, test } from 'vitest';
import { allMatch, canAllHold, isValidTerm, selectorRequirements, valueMatches } from '../../../webhook/kube/index.js';
import { repels } from '../../../webhook/kube/taints.js';
import { byNodeName, isIn, notIn, term } from '../../support/objects.js';

const is = (operator, ...values) => ({ key: 'k', operator, values });

test.each([
  ['In', ['a', 'b'], ['a', 'b'], ['A', '', undefined]],
  ['In', [''], [''], ['a', undefined]],
  ['NotIn', ['a'], ['b', '', undefined], ['a']],
  ['Exists', [], ['a', ''], [undefined]],
  ['DoesNotExist', [], [undefined], ['a', '']],
  ['Gt', ['9'], ['10', '010'], ['9', '9.5', '1e3', '0x10', 'a', undefined]],
  ['Lt', ['9'], ['8', '0'], ['9', '10', '', undefined]],
  ['Gt', ['9007199254740992'], ['9007199254740993'], ['9007199254740992']],
  ['Lt', ['1.5'], [], ['1']],
])('%s %j matches %j and not %j', (operator, values, matching, others) => {
  expect([...matching, ...others].filter((value) => valueMatches(is(operator, ...values), value))).toEqual(matching);
});

test.each([
  [{}, undefined, true],
  [{ matchLabels: { a: '1' } }, { a: '1', b: '2' }, true],
  [{ matchLabels: { a: '1', b: '2' } }, { a: '1' }, false],
  [{ matchLabels: { a: '1' }, matchExpressions: [notIn('b', '2')] }, { a: '1', b: '2' }, false],
  [{ matchExpressions: [{ key: 'constructor', operator: 'Exists' }] }, {}, false],
])('the selector %j matches the labels %j: %s', (selector, labels, matches) => {
  expect(allMatch(selectorRequirements(selector), labels)).toBe(matches);
});

test.each([
  [[is('In', 'a', 'b'), is('NotIn', 'a')], true],
  [[is('In', 'a'), is('In', 'b')], false],
  [[is('Gt', '4'), is('In', '2', '4')], false],
  [[is('DoesNotExist'), is('NotIn', 'a')], true],
  [[is('DoesNotExist'), is('Exists')], false],
])('%j can all hold: %s', (requirements, canHold) => {
  expect(canAllHold(requirements)).toBe(canHold);
});

test.each([
  ['a prefixed key and an empty value', term(isIn('example.com/a_b', '')), true],
  ['a value of 63 characters', term(is('In', 'a'.repeat(63))), true],
  ['a value of 64 characters', term(is('In', 'a'.repeat(64))), false],
  ['a prefix in upper case', term(isIn('Example.com/a', 'b')), false],
  ['In without values', term(is('In')), false],
  ['Exists with a value', term(is('Exists', 'a')), false],
  ['Gt with one value', term(is('Gt', '1')), true],
  ['Gt with two values', term(is('Gt', '1', '2')), false],
  ["a node's name", byNodeName('a.example.com'), true],
  ['two names in one field', { matchFields: [isIn('metadata.name', 'a', 'b')] }, false],
  ['another field', { matchFields: [isIn('metadata.uid', 'a')] }, false],
])('the validity of a term with %s', (_, candidate, isValid) => {
  expect(isValidTerm(candidate)).toBe(isValid);
});

const GPU = { key: 'gpu', value: 'yes', effect: 'NoSchedule' };

test.each([
  [GPU, undefined, true],
  [{ ...GPU, effect: 'NoExecute' }, [], true],
  [{ ...GPU, effect: 'PreferNoSchedule' }, [], false],
  [GPU, [{ key: 'other' }, GPU], false],
  [GPU, [{ key: 'gpu', value: 'yes', effect: '' }], false],
  [GPU, [{ key: 'gpu', operator: 'Exists' }], false],
  [GPU, [{ operator: 'Exists' }], false],
  [GPU, [{ operator: 'Exists', effect: 'NoExecute' }], true],
  [GPU, [{ key: 'other', operator: 'Exists' }], true],
  [GPU, [{ key: 'gpu', operator: '' }], true],
  [{ key: 'gpu', effect: 'NoSchedule' }, [{ key: 'gpu' }], false],
])('the taint %j repels a pod that tolerates %j: %s', (taint, tolerations, isRepelled) => {
  expect(repels(taint, tolerations)).toBe(isRepelled);
});
