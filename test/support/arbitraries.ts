import fc from 'fast-check';
import { boundClaim, byHostname, byNodeName, CINDER, csiNode, EBS, ephemerals, HOSTNAME } from './objects.js';
import { INSTANCE_TYPE, isIn, localClaim, node, notIn, pod, requiring, storageClass, term, ZONE } from './objects.js';

const NAMES = ['n0', 'n1', 'n2', 'n3', 'n4'];
const VALUES = { [ZONE]: ['a', 'b'], [INSTANCE_TYPE]: ['s', 'm', 'l'], [HOSTNAME]: NAMES, cores: ['2', '8'] };
const LIMITS = { s: 1, m: 3, l: 6 };

const maybe = (arbitrary) => fc.oneof(fc.constant(undefined), arbitrary);
const name = fc.constantFrom(...NAMES);

const requirement = fc.oneof(
  ...Object.entries(VALUES).map(([key, values]) =>
    fc.record({
      key: fc.constant(key),
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.subarray(values, { minLength: 1 }),
    }),
  ),
  fc.record({ key: fc.constant('cores'), operator: fc.constantFrom('Exists', 'DoesNotExist') }),
  fc.record({ key: fc.constant('cores'), operator: fc.constantFrom('Gt', 'Lt'), values: fc.constant(['4']) }),
);

export const anyTerm = fc.oneof(
  { weight: 8, arbitrary: fc.array(requirement, { minLength: 1, maxLength: 2 }).map((all) => term(...all)) },
  { weight: 1, arbitrary: name.map(byNodeName) },
  { weight: 1, arbitrary: name.map((value) => ({ matchFields: [notIn('metadata.name', value)] })) },
  { weight: 1, arbitrary: fc.constant({}) },
);

const localTerm = fc.oneof(
  name.map(byNodeName),
  fc.subarray(NAMES, { minLength: 1 }).map((names) => byHostname(...names)),
  fc
    .tuple(fc.subarray(NAMES, { minLength: 1 }), requirement)
    .map(([names, other]) => term(isIn(HOSTNAME, ...names), other)),
);

export const anyNodes = fc
  .array(fc.tuple(fc.constantFrom('a', 'b'), fc.constantFrom('s', 'm', 'l'), maybe(fc.constantFrom('2', '8'))), {
    minLength: NAMES.length,
    maxLength: NAMES.length,
  })
  .map((all) =>
    all.map(([zone, type, cores], i) => node(NAMES[i], { type, labels: { [ZONE]: zone, ...(cores && { cores }) } })),
  );

/** A small cluster and a pod in it. `localTerms` holds the affinity of each of the pod's local volumes. */
export function anyCase({ maxDisks }) {
  return fc
    .record({
      nodes: anyNodes,
      localTerms: fc.array(fc.array(localTerm, { minLength: 1, maxLength: 2 }), { maxLength: 2 }),
      own: maybe(fc.array(anyTerm, { minLength: 1, maxLength: 3 })),
      disks: fc.nat(maxDisks),
      schedulerName: maybe(fc.constant('other')),
      securityContext: maybe(fc.constant({ fsGroup: 7 })),
      annotations: maybe(fc.constantFrom({ team: 'a' }, { 'stowage.dev/ownership': 'async' })),
    })
    .map(({ nodes, localTerms, own, disks, ...spec }) => {
      const limits = nodes.map(({ metadata }) =>
        csiNode(metadata.name, { [EBS]: LIMITS[metadata.labels[INSTANCE_TYPE]] }),
      );
      const locals = localTerms.map((terms, i) => localClaim(`local${i}`, terms));
      const huge = boundClaim('huge', { driver: CINDER, size: '1Ti' });
      const claims = ['huge', ...localTerms.map((_, i) => `local${i}`)];
      return {
        nodes,
        localTerms,
        cluster: [nodes, limits, locals, huge, storageClass('gp3', EBS, { isDefault: true })],
        pod: pod('p', { claims, volumes: ephemerals(disks), affinity: own && requiring(...own), ...spec }),
      };
    });
}

/** Kubernetes' matching rules, written plainly and apart from Stowage's index, to check it against. */
export function matches({ metadata }, terms) {
  const holds =
    (value) =>
    ({ operator, values }) =>
      ({
        In: () => values.includes(value),
        NotIn: () => !values.includes(value),
        Exists: () => value !== undefined,
        DoesNotExist: () => value === undefined,
        Gt: () => Number(value) > Number(values[0]),
        Lt: () => Number(value) < Number(values[0]),
      })[operator]();
  const matchesTerm = ({ matchExpressions = [], matchFields = [] }) =>
    matchExpressions.length + matchFields.length > 0 &&
    matchExpressions.every((each) => holds(metadata.labels[each.key])(each)) &&
    matchFields.every(holds(metadata.name));
  return terms === undefined || terms.some(matchesTerm);
}

export const limitOf = ({ metadata }) => LIMITS[metadata.labels[INSTANCE_TYPE]];
