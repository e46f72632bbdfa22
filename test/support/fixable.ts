// Seeded manifests with faults that `--fix` mends, written in the ways that people write them.
import fc from 'fast-check';
import { Document, visit } from 'yaml';
import { claim, workload } from './objects.js';

export const FIXABLE = ['sharing/rollout', 'ownership/explicit-always', 'sharing/listed-twice'];

const STRATEGIES = [
  undefined,
  {},
  { type: 'RollingUpdate' },
  { rollingUpdate: { maxSurge: 1 } },
  { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 0, maxSurge: '25%' } },
  { rollingUpdate: { maxUnavailable: '25%' } },
  { type: 'Recreate' },
];

const anyApp = fc.record({
  strategy: fc.constantFrom(...STRATEGIES),
  policy: fc.constantFrom(undefined, 'Always', 'OnRootMismatch'),
  claims: fc.constantFrom(['a'], ['a', 'a'], ['a', 'b', 'a'], ['a', 'a', 'b', 'b', 'a']),
});

const anyStyle = fc.record({
  syntax: fc.constantFrom('block', 'block', 'block', 'flow leaves', 'flow', 'json'),
  indent: fc.constantFrom(2, 4),
  indentSeq: fc.boolean(),
  quotes: fc.constantFrom('PLAIN', 'QUOTE_DOUBLE', 'QUOTE_SINGLE'),
  commentEvery: fc.constantFrom(0, 1, 3),
  lineEnd: fc.constantFrom('\n', '\r\n'),
  hasLastLineEnd: fc.boolean(),
  encoding: fc.constantFrom('utf8', 'utf8', 'utf8 with a mark', 'utf16le', 'utf16be'),
});

export const anyFixable = fc.record({ apps: fc.array(anyApp, { minLength: 1, maxLength: 3 }), style: anyStyle });

export const objectsOf = ({ apps }, prefix = 'app') =>
  apps.flatMap(({ strategy, policy, claims }, index) => {
    const name = `${prefix}-${index}`;
    const pod = {
      claims: claims.map((each) => `${name}-${each}`),
      securityContext: { fsGroup: 1000, fsGroupChangePolicy: policy },
    };
    const objects = [
      ...[...new Set(pod.claims)].map((each) => claim(each, { size: '2Ti' })),
      workload('Deployment', name, { strategy, pod }),
    ];
    return JSON.parse(JSON.stringify(objects));
  });

function asYaml(object, { syntax, indent, indentSeq, quotes, commentEvery }) {
  const document = new Document(object);
  let pairs = 0;
  visit(document, {
    Map(_, map, path) {
      const isLeaf = map.items.every(({ value }) => !value.items);
      if (path.length > 1 && (syntax === 'flow' || (syntax === 'flow leaves' && isLeaf))) map.flow = true;
    },
    Pair(_, { key, value }, path) {
      if (path.some(({ flow }) => flow) || commentEvery === 0 || ++pairs % commentEvery !== 0) return;
      key.commentBefore = ` über ${pairs}: - a`;
      if (!value.items) value.comment = ` beside ${pairs}`;
    },
  });
  return document.toString({ indent, indentSeq, defaultStringType: quotes, defaultKeyType: 'PLAIN' });
}

export function textOf(objects, style) {
  const text =
    style.syntax === 'json'
      ? `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }, null, style.indent)}\n`
      : objects.map((each) => asYaml(each, style)).join('---\n');
  return (style.hasLastLineEnd ? text : text.trimEnd()).replaceAll('\n', style.lineEnd);
}

export function encode(text, { encoding }) {
  if (encoding.startsWith('utf8')) return Buffer.from(encoding === 'utf8' ? text : `\uFEFF${text}`);
  const bytes = Buffer.from(`\uFEFF${text}`, 'utf16le');
  return encoding === 'utf16be' ? bytes.swap16() : bytes;
}

export const decode = (bytes, { encoding }) =>
  new TextDecoder(encoding.startsWith('utf8') ? 'utf-8' : encoding.replace('16', '-16'), { fatal: true }).decode(bytes);
