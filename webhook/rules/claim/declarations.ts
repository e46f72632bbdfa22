import type { PoolSettings } from '../../placement/index.js';
import { ALWAYS_BLOCKS, define, EDIT_TEMPLATE, LOOK, NEVER, NO_RISK, REPLACES_CLAIM, REPLACES_PODS } from '../kit.js';
import type { FindingOf, SubjectWith } from '../kit.js';

export const FINDINGS = {
  'claim/no-class': define.warning("A claim's StorageClass does not exist", {
    ...ALWAYS_BLOCKS,
    isOfAbsence: true,
    clears: 'Only when the class exists.',
    command: LOOK.classes,
    risk: REPLACES_CLAIM,
  }),
  'claim/no-volume': define.warning('Nothing provisions a claim, and too few volumes match it', {
    ...ALWAYS_BLOCKS,
    isOfAbsence: true,
    clears: 'Only when a volume that matches appears.',
    command: LOOK.volumes,
    risk: 'A volume that is made over a used disk gives the pod its old data.',
  }),
  'claim/cannot-bind': define.warning('A claim cannot bind the volume that it names', {
    ...ALWAYS_BLOCKS,
    isOfAbsence: true,
    clears: NEVER,
    command: LOOK.volume,
    risk: REPLACES_CLAIM,
  }),
  'claim/access-mode': define.warning('The driver does not offer the access mode', {
    ...ALWAYS_BLOCKS,
    hides: ['claim/no-capacity'],
    clears: NEVER,
    command: LOOK.claim,
    risk: REPLACES_CLAIM,
  }),
  'claim/needs-node': define.warning('A class binds at once, and its provisioner needs a node', {
    ...ALWAYS_BLOCKS,
    clears: NEVER,
    command: LOOK.classes,
    risk: REPLACES_CLAIM,
  }),
  'claim/source': define.warning('A claim cannot be filled from its snapshot or claim', {
    ...ALWAYS_BLOCKS,
    isOfAbsence: true,
    clears: NEVER,
    command: LOOK.claim,
    risk: REPLACES_CLAIM,
  }),
  'claim/quota': define.warning("The claims do not fit the namespace's storage quota"),
  'claim/refused-change': define.denial('The API server will refuse this change to a claim or a claim template', {
    clears: NEVER,
    command: LOOK.claim,
    risk: 'Deleting a claim that has a volume can erase its data.',
  }),
  'claim/no-capacity': define.warning('No node reports room for a claim', {
    unplaced: true,
    clears: 'Only when the driver reports more room.',
    command: LOOK.capacities,
    risk: NO_RISK,
  }),
  'claim/volume-mode': define.denial('A raw block claim is mounted, or a file system is used as a device', {
    ...ALWAYS_BLOCKS,
    ...EDIT_TEMPLATE,
    hides: ['claim', 'sharing', 'attach-limit', 'ownership'],
    risk: `${REPLACES_PODS} An app that writes to a device overwrites any file system on it.`,
  }),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Subject = SubjectWith<PoolSettings>;
