import * as z from 'zod';
import type { PoolSettings } from '../../placement/index.js';
import { byteSize, section, trueOrFalse, type LearnSettings } from '../../settings.js';
import { RecordEntry } from '../../view/index.js';
import { CHANGE, define, EDIT_TEMPLATE, RANK, REPLACES_PODS } from '../kit.js';
import type { FindingOf, MutationOf, SubjectWith } from '../kit.js';

export const OWNERSHIP = 'stowage.dev/ownership';
export const SECURITY_FIELD = ['spec', 'securityContext'];

export const FINDINGS = {
  'ownership/on-root-mismatch': define.patch('fsGroupChangePolicy is set to OnRootMismatch'),
  'ownership/explicit-always': define.warning('fsGroupChangePolicy is Always on a huge volume'),
  'ownership/other-group': define.warning('A running pod uses the volume with another fsGroup', {
    certainty: 'likely',
  }),
  'ownership/init-walk': define.warning('An init container walks a huge volume at every start', {
    certainty: 'likely',
  }),
  'ownership/async': define.patch('A sidecar changes the group of the volumes while the app runs'),
  'ownership/async-fallback': define.warning('The pod asks for async ownership, and cannot have it'),
  'ownership/async-unused': define.warning('The pod asks for async ownership, and has no use for it'),
  'ownership/selinux-relabel': define.warning('SELinux relabels a huge volume at every start', { certainty: 'likely' }),
  'ownership/slow-walk': define.warning('A volume was walked slowly although its pod had OnRootMismatch'),
  'ownership/walking': define.cause('The kubelet is changing the group of every file', {
    clears: 'Yes, when the walk ends. Deleting the pod starts it again.',
    command: CHANGE.editOwner,
    risk: 'With OnRootMismatch, files below a correct root are no longer repaired.',
  }),
  'ownership/relabelling': define.cause('The container runtime is relabelling every file', {
    ...EDIT_TEMPLATE,
    clears: 'Usually, when the relabel ends. Deleting the pod starts it again.',
  }),
  'ownership/not-writable': define.warning('A container cannot write to its volume', {
    rank: RANK.observed,
    ...EDIT_TEMPLATE,
    risk: 'With an fsGroup the kubelet changes the group of every file, which takes long on a large volume.',
  }),
  'ownership/selinux-conflict': define.warning('Pods with different SELinux levels share a volume', {
    rank: RANK.observed,
    ...EDIT_TEMPLATE,
    risk: `${REPLACES_PODS} SELinux no longer keeps pods of one level apart.`,
  }),
  'ownership/bad-annotation': define.warning('An ownership annotation has an unknown value'),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Mutation = MutationOf<keyof typeof FINDINGS>;

const ownership = section({ hugeVolumeSize: byteSize.prefault('10Gi'), overrideAlways: trueOrFalse.default(false) });

export const CONFIG = { keys: { ownership: ownership.prefault({}) } };

export interface Settings extends LearnSettings, PoolSettings {
  ownership: z.output<typeof ownership>;
  /** Stowage's own image, which the sidecar runs. */
  image?: string;
}

export type Subject = SubjectWith<Settings>;

export const RECORD = new RecordEntry('ownership', z.looseObject({ note: z.string() }));

export function recorded(id: Finding['id'], patched: Subject['pod'], text: string, remedy: string): Mutation {
  return { id, pod: RECORD.write(patched, { note: `${text} ${remedy}` }), text, remedy, field: SECURITY_FIELD };
}
