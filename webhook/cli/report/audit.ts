import type { Pod } from '../../cluster/schema/pod.js';
import type { Visitor } from '../cluster-file.js';
import { loadConfigToPredict } from '../config-file.js';
import { readCluster } from '../read-cluster.js';
import type { SourceOptions } from '../source.js';
import { isPodWithVolumes, trim } from '../trim.js';
import { auditPods, type PodFinding } from './pods.js';
import { auditSlots, type Mismatch, type NodeSlots } from './slots.js';
import { findLeftovers, findSelfAttachingNodes, findStrandedVolumes } from './volumes.js';
import type { Leftover, StrandedVolume } from './volumes.js';

/** The whole report, as `-o json` prints it. */
export interface Audit {
  nodeCount: number;
  podsWithVolumes: number;
  slots: NodeSlots[];
  mismatches: Mismatch[];
  leftoverAttachments: Leftover[];
  selfAttachingNodes: string[];
  strandedVolumes: StrandedVolume[];
  pods: PodFinding[];
}

export interface AuditOptions extends SourceOptions {
  config?: string;
}

export async function auditCluster(options: AuditOptions): Promise<Audit> {
  const config = await loadConfigToPredict(options.config);
  // The view keeps too little of a pod to judge it.
  const pods: Pod[] = [];
  const visit: Visitor = (object) => {
    const trimmed = object.kind === 'Pod' ? trim(object) : undefined;
    if (trimmed && isPodWithVolumes(trimmed)) pods.push(trimmed);
  };
  const { store } = await readCluster(options, { visit, workloadKinds: [] });
  return {
    nodeCount: store.nodes.size,
    podsWithVolumes: pods.length,
    ...auditSlots(store, config),
    leftoverAttachments: findLeftovers(store),
    selfAttachingNodes: findSelfAttachingNodes(store),
    strandedVolumes: findStrandedVolumes(store),
    pods: await auditPods(pods, store, config),
  };
}
