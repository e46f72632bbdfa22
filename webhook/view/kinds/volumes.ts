import { z } from 'zod';
import { inTreeDisk, inTreeSources, isValidTerm, namesNodes, nodeSelector, parseJsonAs } from '../../kube/index.js';
import { parseQuantity, present, requirementsOf, resource, storage, text, texts, type Disk } from '../../kube/index.js';
import type { Term } from '../../kube/index.js';
import { interned, shared } from '../../util.js';
import { defineKind } from '../table.js';

const volumeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    annotations: z.object({ 'volume.alpha.kubernetes.io/node-affinity': text }).optional(),
  }),
  spec: z.object({
    accessModes: texts,
    capacity: storage,
    storageClassName: text,
    volumeMode: text,
    nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
    csi: z.object({ driver: z.string(), volumeHandle: z.string(), fsType: text }).optional(),
    ...inTreeSources,
    local: present,
    hostPath: present,
    iscsi: present,
    fc: present,
    rbd: present,
    flexVolume: present,
    vsphereVolume: present,
    azureFile: present,
  }),
  status: z.object({ phase: text }).optional(),
});

const TYPES = ['local', 'hostPath', 'iscsi', 'fc', 'rbd', 'flexVolume', 'vsphereVolume', 'azureFile'] as const;

/** A PersistentVolume. */
export interface Volume {
  name: string;
  /** A migrated in-tree volume is `csi`. */
  type: 'csi' | (typeof TYPES)[number] | 'other';
  disk?: Disk;
  /** An in-tree disk, whose leftover attachments the scheduler does not count. */
  isInTree: boolean;
  fsType?: string;
  accessModes: readonly string[];
  bytes: number;
  isBlock: boolean;
  /** The class of a volume that is free for a claim to take. */
  availableInClass?: string;
  affinity?: readonly Term[];
  /** The affinity comes from the old annotation, which Kubernetes no longer reads. */
  annotation?: 'read' | 'unreadable';
}

function toVolume({ metadata, spec, status }: z.infer<typeof volumeSchema>): Volume {
  const backing = spec.csi ? { ...spec.csi, id: spec.csi.volumeHandle } : inTreeDisk(spec);
  const declared = spec.nodeAffinity?.required?.nodeSelectorTerms;
  // On a network volume the old annotation is a leftover: Kubernetes ignores it, and the pod runs anywhere.
  const isOnNode = (spec.local ?? spec.hostPath) !== undefined;
  const json = declared || !isOnNode ? undefined : metadata.annotations?.['volume.alpha.kubernetes.io/node-affinity'];
  const affinity = json === undefined ? declared : readAffinityAnnotation(json);
  return {
    name: interned(metadata.name),
    type: backing ? 'csi' : (TYPES.find((type) => spec[type]) ?? 'other'),
    disk: backing && { driver: interned(backing.driver), id: backing.id },
    isInTree: !spec.csi,
    fsType: backing?.fsType,
    accessModes: shared(spec.accessModes ?? []),
    bytes: parseQuantity(spec.capacity?.storage ?? 0),
    isBlock: spec.volumeMode === 'Block',
    availableInClass: status?.phase === 'Available' ? spec.storageClassName : undefined,
    affinity: affinity && !affinity.flatMap(requirementsOf).some(namesNodes) ? shared(affinity) : affinity,
    annotation: json === undefined ? undefined : affinity ? 'read' : 'unreadable',
  };
}

const affinityAnnotation = z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector });

/** Nothing validates the annotation, and an invalid term copied onto a pod would get the pod rejected. */
function readAffinityAnnotation(json: string): Term[] | undefined {
  const terms = parseJsonAs(affinityAnnotation, json)?.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;
  return terms?.length && terms.every(isValidTerm) ? terms : undefined;
}

export const VOLUMES = defineKind({
  ...resource('', 'PersistentVolume', 'persistentvolumes'),
  isApplied: true,
  isUsableDuringRelist: true,
  verbs: ['get'],
  schema: volumeSchema,
  record: toVolume,
  indexes: { availableInClass: (volume) => volume.availableInClass },
});
