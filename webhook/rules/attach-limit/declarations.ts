import * as z from 'zod';
import { AZURE_DISK, CINDER, EBS, GCE_PD } from '../../kube/index.js';
import type { PoolSettings } from '../../placement/index.js';
import { driverName, labelMap, listOf, MAX_CSI_COUNT, section, volumeCount } from '../../settings.js';
import type { LearnSettings } from '../../settings.js';
import { CLAIMS, CSI_NODES, RecordEntry } from '../../view/index.js';
import { ALWAYS_BLOCKS, define, EDIT_TEMPLATE, LOOK, NO_RISK, RANK } from '../kit.js';
import type { FindingOf, MutationOf, SubjectWith } from '../kit.js';

/** A node's limit comes from the catalog, or is unknown, only where its CSINode reports none. */
const BY_LIMITS = { missing: [CSI_NODES] };
const BY_GUESSED_LIMITS = { ...BY_LIMITS, certainty: 'likely' } as const;
const DRIVER_RESTARTS = "The driver's volumes cannot be mounted there while it restarts.";
const MISSING_CLAIMS = {
  ...ALWAYS_BLOCKS,
  missing: [CLAIMS],
  isOfAbsence: true,
  clears: 'Only if something creates the claim.',
  command: LOOK.claims,
  risk: 'A new claim is empty. If the old one was deleted, look for its volume among the Released ones first.',
};

export const FINDINGS = {
  'attach-limit/exceeded': define.denial('The pod needs more volumes than any node it can run on takes', {
    ...ALWAYS_BLOCKS,
    ...EDIT_TEMPLATE,
    hides: ['attach-limit', 'ownership'],
    clears: 'Only if a larger node appears.',
  }),
  'attach-limit/steered': define.patch('The pod is kept off nodes that take too few volumes', BY_LIMITS),
  'attach-limit/avoided': define.patch('The pod prefers other nodes to those that are at their learned limit', {
    isTemporary: true,
  }),
  'attach-limit/some-too-small': define.warning(
    'Some nodes take too few volumes, and the pod cannot be kept off them',
    BY_LIMITS,
  ),
  'attach-limit/unknown-limit': define.warning('The pod fits only nodes whose limit is unknown', BY_GUESSED_LIMITS),
  'attach-limit/above-catalog': define.warning(
    'The pod needs more volumes than the catalog lists for some nodes',
    BY_GUESSED_LIMITS,
  ),
  'attach-limit/open-pool': define.warning('A pool may bring a node that takes too few volumes', BY_GUESSED_LIMITS),
  'attach-limit/unseen-pool': define.warning(
    'The pod fits only a node that is on its way, or that an autoscaler may bring',
    {
      ...BY_GUESSED_LIMITS,
      unplaced: /volume|affinity/,
      clears: 'Only if the autoscaler has a larger node.',
      command: LOOK.pod,
      risk: NO_RISK,
    },
  ),
  'attach-limit/no-target': define.warning('No node or pool matches the pod now'),
  'attach-limit/no-room': define.warning('No node has enough free attach slots now', {
    ...BY_LIMITS,
    unplaced: /volume/,
    clears: 'Only when a slot comes free, or a node is added.',
    command: LOOK.slots,
    risk: NO_RISK,
  }),
  'attach-limit/replicas': define.warning('Not all replicas fit the free attach slots', BY_LIMITS),
  'attach-limit/missing-claims': define.warning('A claim does not exist', MISSING_CLAIMS),
  'attach-limit/missing-claims-exceed': define.warning('Claims that do not exist would not fit', {
    ...MISSING_CLAIMS,
    certainty: 'likely',
  }),
  'attach-limit/outdated-cap': define.warning('A CSINode still has the cap of an earlier limit', {
    unplaced: /max volume count/,
    clears: 'Only where counts are mutable, and while Stowage runs.',
    command: LOOK.podsOnNode,
    risk: DRIVER_RESTARTS,
  }),
  'attach-limit/capped': define.patch("A CSINode's count is lowered to the declared or the learned limit"),
  'attach-limit/learned': define.warning('A node takes fewer volumes than it advertises, as its attach errors show'),
  'attach-limit/attach-refused': define.cause("The pod's node has refused to attach another volume", {
    clears:
      'Only if that node gets a free slot, or if Stowage evicts the pod for a node that has room. It evicts no replacement.',
    command: LOOK.podsOnNode,
    risk: 'Nothing replaces a pod that has no controller. The volume keeps its data.',
  }),
  'attach-limit/behind-cap': define.cause("A cap of Stowage's keeps the pod from a node", {
    clears: 'When a slot comes free, a node is added, or the cap is lifted.',
    command: LOOK.podsOnNode,
    risk: 'If the cap is right, a pod that is placed past it waits on that node for its volume.',
  }),
  'attach-limit/evicted': define.eviction(
    'A pod that never started is evicted from a full node, or for an outdated exclusion',
  ),
  'attach-limit/stale-exclusion': define.warning('A waiting pod is kept off a node that has room for it'),
  'attach-limit/node-full': define.denial('The binding would take a node past its limit', {
    rank: RANK.bindingRefused,
    isAboutNode: true,
    unplaced: true,
    clears: 'When a slot comes free on that node, or the scheduler sees its limit.',
    command: LOOK.slots,
    risk: DRIVER_RESTARTS,
  }),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Mutation = MutationOf<keyof typeof FINDINGS>;

const KUBE_MAX_PD_VOLS_DRIVERS = [EBS, GCE_PD, AZURE_DISK, CINDER];

const limit = section({ driver: driverName, nodeSelector: labelMap.default({}), max: volumeCount });

export type DeclaredLimit = z.output<typeof limit> & { origin: '`limits`' | 'KUBE_MAX_PD_VOLS' };

export interface LimitSettings {
  limits: DeclaredLimit[];
}

export type Settings = LimitSettings & PoolSettings & LearnSettings;

export type Subject = SubjectWith<Settings>;

export const CONFIG = {
  keys: { limits: listOf(limit.transform((entry) => ({ ...entry, origin: '`limits`' }))) },
  fromEnvironment({ limits }: Settings, { KUBE_MAX_PD_VOLS: value }: NodeJS.ProcessEnv): Partial<Settings> {
    if (!value) return {};
    const max = /^\d+$/.test(value.trim()) ? Number(value) : NaN;
    if (!volumeCount.safeParse(max).success) {
      throw new Error(
        `KUBE_MAX_PD_VOLS: must be a whole number from 1 to ${MAX_CSI_COUNT}, not ${JSON.stringify(value)}`,
      );
    }
    const declare = (driver: string): DeclaredLimit => ({ driver, nodeSelector: {}, max, origin: 'KUBE_MAX_PD_VOLS' });
    return { limits: [...limits, ...KUBE_MAX_PD_VOLS_DRIVERS.map(declare)] };
  },
};

const exclusion = z.object({ key: z.string(), values: z.array(z.string()) });
/** `reported` is the driver's own count, absent if it gave none. */
const cap = z.object({ driver: z.string(), cap: z.int(), reported: z.int().optional() });

export type Exclusion = z.infer<typeof exclusion>;
export type Cap = z.infer<typeof cap>;

/** A pod has `excluded` and `avoided`, and a CSINode `capped`. */
export const RECORD = new RecordEntry(
  'attach-limit',
  z.object({
    note: z.string(),
    excluded: z.array(exclusion).optional(),
    avoided: z.array(z.string()).optional(),
    capped: z.array(cap).optional(),
  }),
);
