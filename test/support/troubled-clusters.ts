// Seeded clusters in which much is wrong. Every object has one of a few names, so that two draws overlap.
import fc from 'fast-check';
import { EBS_IS_FULL } from './attach-errors.js';
import { attachment, boundClaim, byHostname, claim, csiNode, EBS, ephemerals, HOSTNAME, isIn } from './objects.js';
import { localClaim, namespace, node, nodePool, pod, storageClass, term, times, ZONE } from './objects.js';

export const NODE_NAMES = times(4, (i) => `n${i}`);
const CLAIM_NAMES = times(6, (i) => `c${i}`);
const LONG_AGO = '2026-01-01T00:00:00Z';

const often = (usual, ...others) =>
  fc.oneof({ weight: 2 * others.length, arbitrary: fc.constant(usual) }, ...others.map((each) => fc.constant(each)));
const [nodeName, zone] = [fc.constantFrom(...NODE_NAMES), fc.constantFrom('a', 'b')];
const withMetadata = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

const anyNode = (name) =>
  fc
    .tuple(
      zone,
      fc.integer({ min: 1, max: 3 }),
      often({}, { unschedulable: true }, { taints: [{ key: 'gpu', effect: 'NoSchedule' }] }),
      often('True', 'Unknown', 'False'),
      often(true, false),
    )
    .map(([itsZone, count, spec, status, hasDriver]) => {
      const object = withMetadata(node(name, { type: `size-${count}`, labels: { [ZONE]: itsZone }, ...spec }), {
        creationTimestamp: LONG_AGO,
      });
      return [
        { ...object, status: { conditions: [{ type: 'Ready', status }] } },
        csiNode(name, hasDriver ? { [EBS]: count } : {}),
      ];
    });

const anyClaim = (name) =>
  fc
    .tuple(
      fc.oneof(
        zone.map((each) => boundClaim(name, { terms: [term(isIn(ZONE, each))] })),
        fc.constantFrom(...NODE_NAMES, 'gone').map((each) => localClaim(name, [byHostname(each)])),
        fc
          .constantFrom('ReadWriteOnce', 'ReadWriteMany')
          .map((mode) => boundClaim(name, { accessModes: [mode], size: '1Ti' })),
        fc.constantFrom(
          boundClaim(name),
          [claim(name, { storageClassName: 'gp3' })],
          [claim(name, { storageClassName: 'typo' })],
        ),
      ),
      often('whole', 'deleted', 'lost'),
    )
    .map(([objects, state]) => {
      const [volumes, itsClaim] = [objects.slice(0, -1), objects.at(-1)];
      if (state === 'deleted') return [...volumes, withMetadata(itsClaim, { deletionTimestamp: LONG_AGO })];
      return state === 'lost' ? [itsClaim] : objects;
    });

const anyAttachment = (claimName) =>
  fc
    .tuple(
      nodeName,
      often(
        { attached: true },
        { attached: false, attachError: { message: EBS_IS_FULL } },
        { attached: true, detachError: { message: 'timeout' } },
      ),
    )
    .map(([on, status]) => [{ ...attachment(`va-${claimName}`, on, `pv-${claimName}`), status }]);

export const anyNewPod = (name) =>
  fc
    .record({
      claims: fc.subarray(CLAIM_NAMES, { minLength: 1, maxLength: 3 }),
      volumes: often(0, 1, 3).map(ephemerals),
      nodeSelector: often(undefined, { [ZONE]: 'a' }, { [HOSTNAME]: 'n0' }),
      securityContext: often(undefined, { fsGroup: 1 }, { fsGroup: 2 }),
    })
    .map((spec) => pod(name, spec));

export const placed = (object, on) => ({ ...object, spec: { ...object.spec, nodeName: on } });

const unscheduled = (message) => ({
  phase: 'Pending',
  conditions: [{ type: 'PodScheduled', status: 'False', message }],
});
const anyStoredPod = (name) =>
  fc.tuple(anyNewPod(name), nodeName, fc.nat(3)).map(([object, on, stage]) => [
    [
      { ...placed(object, on), status: { phase: 'Running' } },
      { ...placed(object, on), status: { phase: 'Pending' } },
      { ...object, status: unscheduled('0/4 nodes are available: 4 node(s) exceed max volume count.') },
      { ...object, status: unscheduled('0/4 nodes are available: 4 Insufficient cpu.') },
    ][stage],
  ]);

const usually = (arbitrary) => fc.oneof({ weight: 4, arbitrary }, fc.constant([]));
const sometimes = (arbitrary) => fc.oneof(arbitrary, fc.constant([]));

/** Each item is a few objects that go together, and has the same place in every draw. */
export const anyParts = fc.tuple(
  ...NODE_NAMES.map((name) => usually(anyNode(name))),
  ...CLAIM_NAMES.map((name) => usually(anyClaim(name))),
  ...CLAIM_NAMES.map((name) => sometimes(anyAttachment(name))),
  ...times(4, (i) => usually(anyStoredPod(`p${i}`))),
  often([], [nodePool('spare', [])]),
  usually(fc.constant([storageClass('gp3', EBS, { isDefault: true })])),
);

/** One object of each kind, out of the others' way, so that a file of the cluster lacks no kind. */
export const BYSTANDERS = [
  namespace('default'),
  node('apart', { taints: [{ key: 'apart', effect: 'NoSchedule' }] }),
  csiNode('apart', {}),
  storageClass('apart', 'example.com/apart'),
  boundClaim('apart', { namespace: 'apart' }),
  pod('apart', { namespace: 'apart' }),
];
