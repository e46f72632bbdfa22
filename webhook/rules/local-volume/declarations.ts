import * as z from 'zod';
import { term } from '../../kube/index.js';
import type { PoolSettings } from '../../placement/index.js';
import { oneOf, section, trueOrFalse } from '../../settings.js';
import { RecordEntry } from '../../view/index.js';
import { ALWAYS_BLOCKS, CHANGE, define, EDIT_TEMPLATE, LOOK, NO_RISK, RANK } from '../kit.js';
import type { FindingOf, MutationOf, SubjectWith } from '../kit.js';

/** Less specific findings that also say that no node can use the pod's volumes. */
const NO_NODE = [
  'topology/no-node',
  'topology/node-unavailable',
  'topology/no-driver',
  'attach-limit/no-target',
  'attach-limit/no-room',
];

export const FINDINGS = {
  'local-volume/pinned': define.patch('The pod is pinned to the node of its local volume'),
  'local-volume/unpinned': define.patch('A pin that no longer holds is removed'),
  'local-volume/conflict': define.denial('The pod and its local volumes have no node in common', {
    ...ALWAYS_BLOCKS,
    ...EDIT_TEMPLATE,
    hides: ['local-volume', 'topology', 'claim', 'sharing', 'attach-limit', 'ownership'],
  }),
  'local-volume/node-mismatch': define.warning(
    "A local volume's node does not have the labels that the pod or the volume needs",
    {
      ...ALWAYS_BLOCKS,
      hides: NO_NODE,
      clears: 'Only if a driver is about to label the node.',
      command: LOOK.volume,
      risk: 'A label on the wrong node sends the pod to a disk without its data.',
    },
  ),
  'local-volume/node-gone': define.warning("A local volume's node is not in the cluster", {
    ...ALWAYS_BLOCKS,
    hides: NO_NODE,
    clears: 'Only if the node comes back.',
    command: LOOK.volume,
    risk: 'The new volume is empty. Unless the old one is set to Retain, its data is erased if the node returns.',
  }),
  'local-volume/node-unavailable': define.warning("A local volume's node takes no new pods now", {
    unplaced: true,
    hides: NO_NODE,
    clears: 'Yes, once the node takes pods again.',
    command: LOOK.nodes,
    risk: 'A node that is opened too early gets pods while it is being drained or repaired.',
  }),
  'local-volume/never-provisioned': define.warning('nodeName bypasses the scheduler, which a claim waits for', {
    placed: true,
    ...EDIT_TEMPLATE,
  }),
  'local-volume/no-affinity': define.warning('A hostPath volume is not tied to a node', {
    certainty: 'likely',
    concernsRunningPods: true,
  }),
  'local-volume/pin-too-large': define.warning('The pin would need too many affinity terms'),
  'local-volume/bad-annotation': define.warning("A volume's node-affinity annotation cannot be read"),
  'local-volume/wrong-node': define.denial("The binding names another node than the local volume's", {
    rank: RANK.bindingRefused,
    unplaced: true,
    clears: 'Only if the scheduler happens to offer the right node.',
    command: CHANGE.deletePod,
    risk: NO_RISK,
  }),
  'local-volume/evicted': define.eviction('An unscheduled pod whose pin went stale is evicted'),
  'local-volume/stale-pin': define.warning('A pod waits with a pin that went stale, and cannot be evicted', {
    rank: RANK.observed,
    unplaced: true,
    clears: 'Only if Stowage evicts the pod.',
    command: CHANGE.deletePod,
    risk: 'Nothing replaces a pod that has no controller, and a Job counts it as a failure.',
  }),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Mutation = MutationOf<keyof typeof FINDINGS>;

const localVolume = section({
  pin: oneOf(['when-safe', 'when-needed']).default('when-safe'),
  evictStalePins: trueOrFalse.default(true),
});

export const CONFIG = { keys: { localVolume: localVolume.prefault({}) } };

export interface Settings {
  localVolume: z.output<typeof localVolume>;
}

export type Subject = SubjectWith<Settings & PoolSettings>;

const pinRecord = z.object({
  note: z.string(),
  claims: z.array(z.object({ claim: z.string(), volume: z.string() })),
  added: term,
});

export type PinRecord = z.infer<typeof pinRecord>;

export const RECORD = new RecordEntry('local-volume', pinRecord);
