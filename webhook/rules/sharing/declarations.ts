import type { PoolSettings } from '../../placement/index.js';
import { CHANGE, define, EDIT_TEMPLATE, LOOK, NEVER, type FindingOf, type SubjectWith } from '../kit.js';

const CONTESTED = { unplaced: /ReadWriteOncePod|anti-affinity/, placed: 'if attached elsewhere' } as const;

export const FINDINGS = {
  'sharing/replicas': define.warning('Replicas share a claim that only one node, or one pod, can have', {
    ...CONTESTED,
    certainty: 'likely',
    clears: 'Only when the replica that has the volume ends.',
    command: CHANGE.editOwner,
    risk: 'New claims start empty. Copy the data before you give up the old one.',
  }),
  'sharing/rollout': define.warning("A rolling update waits for a new pod that needs the old pod's volume", {
    ...CONTESTED,
    certainty: 'likely',
    dependsOnReplicas: true,
    clears: 'No: each pod waits for the other.',
    command: CHANGE.editOwner,
    risk: 'The app is down from when the old pod stops until the new one is ready.',
  }),
  'sharing/in-use': define.warning('Another workload uses the volume, and this pod may not get to its node', {
    ...CONTESTED,
    clears: 'Only when the other pod ends.',
    command: LOOK.claim,
    risk: 'Stopping the other pod interrupts whatever it serves.',
  }),
  'sharing/same-handle': define.warning('Two volumes of the pod have the same driver and handle', {
    placed: true,
    clears: NEVER,
    command: LOOK.volume,
    risk: "A volume's handle cannot be changed. Set its reclaim policy to Retain before you create it again.",
  }),
  'sharing/listed-twice': define.warning('One claim is two volumes of the pod', { placed: true, ...EDIT_TEMPLATE }),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Subject = SubjectWith<PoolSettings>;
