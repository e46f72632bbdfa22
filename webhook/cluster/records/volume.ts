import { z } from 'zod';
import { LABEL_KEY, LABEL_VALUE } from '../../config.js';
import { parseQuantity } from '../../quantity.js';
import { namesNodes, requirementsOf } from '../nodes/selectors.js';
import { nodeSelector, type Requirement, type Term } from '../schema/common.js';
import type { VolumeObject } from '../schema/storage.js';
import { inTreeDisk, type Disk } from './in-tree.js';

const SOURCES = ['local', 'hostPath', 'iscsi', 'fc', 'rbd', 'flexVolume', 'vsphereVolume', 'azureFile'] as const;

/** A PersistentVolume. */
export interface Volume {
  name: string;
  /** A migrated in-tree volume is `csi`. */
  source: 'csi' | (typeof SOURCES)[number] | 'other';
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

export function toVolume({ metadata, spec, status }: VolumeObject): Volume {
  const backing = spec.csi ? { ...spec.csi, id: spec.csi.volumeHandle } : inTreeDisk(spec);
  const declared = spec.nodeAffinity?.required?.nodeSelectorTerms;
  // On a network volume the old annotation is a leftover: Kubernetes ignores it, and the pod runs anywhere.
  const isOnNode = (spec.local ?? spec.hostPath) !== undefined;
  const json = declared || !isOnNode ? undefined : metadata.annotations?.['volume.alpha.kubernetes.io/node-affinity'];
  const affinity = json === undefined ? declared : readAffinityAnnotation(json);
  return {
    name: metadata.name,
    source: backing ? 'csi' : (SOURCES.find((source) => spec[source]) ?? 'other'),
    disk: backing && { driver: shared(backing.driver), id: backing.id },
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

const MAX_SHARED_VALUES = 2000;
const sharedValues = new Map<string, unknown>();

/** One copy of a value that thousands of objects repeat, such as a zone's affinity. */
export function shared<T>(value: T): T {
  const key = JSON.stringify(value);
  if (sharedValues.size >= MAX_SHARED_VALUES) sharedValues.clear();
  if (!sharedValues.has(key)) sharedValues.set(key, value);
  return sharedValues.get(key) as T;
}

const affinityAnnotation = z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelector });

/** Nothing validates the annotation, and an invalid term copied onto a pod would get the pod rejected. */
function readAffinityAnnotation(json: string): Term[] | undefined {
  try {
    const { nodeSelectorTerms } = affinityAnnotation.parse(
      JSON.parse(json),
    ).requiredDuringSchedulingIgnoredDuringExecution;
    const isValid = ({ matchExpressions = [], matchFields = [] }: Term): boolean =>
      matchExpressions.every(isValidExpression) && matchFields.every(isValidField);
    return nodeSelectorTerms.length > 0 && nodeSelectorTerms.every(isValid) ? nodeSelectorTerms : undefined;
  } catch {
    return undefined;
  }
}

function isValidExpression({ key, operator, values = [] }: Requirement): boolean {
  if (!LABEL_KEY.test(key) || !values.every((value) => LABEL_VALUE.test(value))) return false;
  if (operator === 'In' || operator === 'NotIn') return values.length > 0;
  return values.length === (operator === 'Gt' || operator === 'Lt' ? 1 : 0);
}

function isValidField({ key, operator, values = [] }: Requirement): boolean {
  const isNodeName = values.length === 1 && /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/.test(values[0] ?? '');
  return key === 'metadata.name' && (operator === 'In' || operator === 'NotIn') && isNodeName;
}
