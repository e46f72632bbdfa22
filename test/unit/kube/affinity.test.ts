import { describe, expect, test } from 'vitest';
import { addedRequirements, conjoin, withoutRequirements } from '../../../webhook/kube/index.js';
import { byNodeName, isIn, term } from '../../support/objects.js';

const [A, B, X, Y] = ['a', 'b', 'x', 'y'].map((key) => isIn(key, '1'));

// A node must meet one of the terms, and all of that term's requirements. An empty term matches no node.
describe.each([
  ['no affinity', undefined, [term(X), term(Y)], [term(X), term(Y)]],
  ['each of two terms', [term(A), term(B)], [term(X)], [term(A, X), term(B, X)]],
  ['two alternatives', [term(A), term(B)], [term(X), term(Y)], [term(A, X), term(A, Y), term(B, X), term(B, Y)]],
  ['a term that has one alternative already', [term(A, X)], [term(X), term(Y)], [term(A, X)]],
  ['a term that has a part already', [term(A, X)], [term(X, Y)], [term(A, X, Y)]],
  ['other values of the same key', [term(isIn('x', '1', '2'))], [term(X)], [term(isIn('x', '1', '2'), X)]],
  ['a field', [term(A)], [byNodeName('n')], [{ ...term(A), ...byNodeName('n') }]],
  ['an empty term', [{}, term(A)], [term(X)], [{}, term(A, X)]],
  ['only an empty term', [{}], [term(X)], [{}]],
])('conjoin with %s', (_, own, extra, both) => {
  test('requires both lists, and changes nothing a second time', () => {
    expect([conjoin(own, extra), conjoin(both, extra)]).toEqual([both, both]);
  });

  test('can be taken back', () => {
    expect(withoutRequirements(both, addedRequirements(own, both))).toEqual(own);
  });
});
