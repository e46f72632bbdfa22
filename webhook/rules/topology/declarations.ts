import type { PoolSettings } from '../../placement/index.js';
import { CSI_NODES } from '../../view/index.js';
import { ALWAYS_BLOCKS, define, EDIT_TEMPLATE, LOOK, NEVER, NO_RISK } from '../kit.js';
import type { FindingOf, SubjectWith } from '../kit.js';

/** Less specific findings that also say that no node can use the pod's volumes. */
export const NO_TARGET = ['attach-limit/no-target', 'attach-limit/no-room'];

export const FINDINGS = {
  'topology/conflict': define.denial("The pod's volumes, or one of them and the pod itself, need different places", {
    ...ALWAYS_BLOCKS,
    hides: ['topology', 'claim', 'sharing', 'attach-limit', 'ownership'],
    clears: NEVER,
    command: LOOK.volume,
    risk: 'Keep the old volume until you have checked its copy.',
  }),
  'topology/no-node': define.warning("No node or pool is where the pod's volume is", {
    ...ALWAYS_BLOCKS,
    hides: NO_TARGET,
    clears: 'Only if a node that suits the pod appears there.',
    command: LOOK.nodes,
    risk: NO_RISK,
  }),
  'topology/node-unavailable': define.warning("The nodes where the pod's volume is take no new pods now", {
    unplaced: true,
    hides: NO_TARGET,
    clears: 'Yes, once a node there takes pods again, or one is added.',
    command: LOOK.nodes,
    risk: 'A node that is opened too early gets pods while it is being drained or repaired.',
  }),
  'topology/no-driver': define.warning("A node that the pod can land on lacks its volume's driver", {
    unplaced: /volume|driver|binding/i,
    placed: true,
    hides: ['attach-limit/unknown-limit'],
    missing: [CSI_NODES],
    clears: 'Only if the driver is still starting there.',
    command: LOOK.drivers,
    risk: NO_RISK,
  }),
  'topology/no-affinity': define.warning('The volume of a zonal disk names no zone', { certainty: 'likely' }),
  'topology/disk-type': define.warning('A machine type that the pod can land on does not take its kind of disk', {
    placed: true,
    ...EDIT_TEMPLATE,
  }),
  'topology/anti-affinity': define.warning(
    "The replicas' volumes are together, and anti-affinity keeps the pods apart",
    {
      ...EDIT_TEMPLATE,
      unplaced: /anti-affinity/,
      risk: 'Replicas that share a node or a zone fail together.',
    },
  ),
};

export type Finding = FindingOf<keyof typeof FINDINGS>;
export type Subject = SubjectWith<PoolSettings>;
