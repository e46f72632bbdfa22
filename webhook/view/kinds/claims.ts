import * as z from 'zod';
import { labels, ownerReferences, storage, text, texts, timeOf, timestamp } from '../../kube/fields.js';
import type { Labels, Requirement } from '../../kube/fields.js';
import { claimAnnotations, claimSpec, driverMessage, parseQuantity, selectorRequirements } from '../../kube/index.js';
import { resource, typeOf, type GroupKind, type ObjectReference } from '../../kube/resource.js';
import { interned, shared, withRareFields } from '../../util.js';
import { IGNORE } from '../annotations.js';
import { defineKind } from '../kind.js';

// Whoever writes a claim must not be able to make its record large.
const MAX_ANNOTATIONS = 16;
const MAX_FINALIZERS = 16;
const MAX_VALUE_LENGTH = 64;
const MAX_IGNORE_LENGTH = 512;
const MAX_LABELS_LENGTH = 512;
const MAX_NAME_LENGTH = 253;
const MAX_SELECTOR_LENGTH = 2048;

const claimSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    labels: labels.optional(),
    annotations: claimAnnotations,
    uid: text,
    creationTimestamp: timestamp,
    deletionTimestamp: text,
    finalizers: texts,
    ownerReferences,
  }),
  spec: claimSpec,
  status: z
    .object({
      phase: text,
      capacity: storage,
      allocatedResourceStatuses: z.object({ storage: text }).optional(),
      conditions: z
        .array(
          z.object({ type: z.string(), status: z.string(), message: driverMessage, lastTransitionTime: timestamp }),
        )
        .optional(),
    })
    .optional(),
});

type ClaimObject = z.infer<typeof claimSchema>;

/** What is known of a claim that is not simply bound at its full size. */
export interface ClaimProgress {
  uid?: string;
  createdAt?: number;
  isPending: boolean;
  /** The size that it has, if that is less than it asks for. */
  grantedBytes?: number;
  /** Such as ControllerResizeInfeasible. */
  resizeState?: string;
  /** Those about a resize or another change of the volume that are true. */
  conditions: { type: string; message?: string; since?: number }[];
  finalizers: readonly string[];
}

export interface Claim {
  name: string;
  namespace: string;
  /** Undefined takes the default class; the empty string takes none. */
  className?: string;
  volumeName?: string;
  accessModes: readonly string[];
  bytes: number;
  isBlock: boolean;
  isTerminating: boolean;
  /** Its volume is gone, or belongs to another claim. */
  isLost?: true;
  /** The node that the scheduler chose for it, until it has a volume. */
  selectedNode?: string;
  /** What it asks of a volume that already exists, until it has one. */
  wants?: { labels: readonly Requirement[]; attributesClass: string };
  /** It is filled from a snapshot, another claim or a restore. */
  hasDataSource: boolean;
  /** What it will be filled from, until it has a volume. */
  source?: GroupKind & { name: string; namespace: string };
  progress?: ClaimProgress;
  /** It names a volume, and its status does not say what size it got. */
  hasUnknownSize?: true;
  /** The custom resource that owns it. */
  operator?: ObjectReference;
  /** Only if a StatefulSet may have made it. They are that set's selector. */
  labels?: Labels;
  /** Only the `stowage.dev/` annotations. */
  annotations?: Labels;
  /** The UID of the pod that an ephemeral volume's claim was made for. */
  podUid?: string;
}

export function toClaim(object: ClaimObject): Claim {
  const { metadata, spec, status } = object;
  const own = Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith('stowage.dev/'))
    .slice(0, MAX_ANNOTATIONS)
    .map(
      ([key, value]) => [key, interned(value.slice(0, key === IGNORE ? MAX_IGNORE_LENGTH : MAX_VALUE_LENGTH))] as const,
    );
  const operator = metadata.ownerReferences?.find((each) => typeOf(each).group.includes('.'));
  const selector = selectorLabelsOf(metadata);
  const claim: Claim = {
    name: metadata.name,
    namespace: metadata.namespace ?? 'default',
    className: metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec?.storageClassName,
    volumeName: interned(spec?.volumeName || undefined),
    accessModes: spec?.accessModes ?? [],
    bytes: parseQuantity(spec?.resources?.requests?.storage ?? 0),
    isBlock: spec?.volumeMode === 'Block',
    isTerminating: metadata.deletionTimestamp !== undefined,
    hasDataSource: (spec?.dataSource ?? spec?.dataSourceRef) !== undefined,
  };
  return withRareFields(claim, {
    isLost: status?.phase === 'Lost' || undefined,
    selectedNode: spec?.volumeName
      ? undefined
      : metadata.annotations?.['volume.kubernetes.io/selected-node']?.slice(0, MAX_NAME_LENGTH),
    wants: spec?.volumeName && status?.phase === 'Bound' ? undefined : wantsOf(spec),
    source: spec?.volumeName ? undefined : sourceOf(object),
    progress: progressOf(object),
    hasUnknownSize: (claim.volumeName !== undefined && status?.capacity?.storage === undefined) || undefined,
    operator: operator && shared({ apiVersion: operator.apiVersion, kind: operator.kind, name: operator.name }),
    labels: selector && shared(selector),
    annotations: own.length > 0 ? shared(Object.fromEntries(own)) : undefined,
    podUid: metadata.ownerReferences?.find(({ kind, controller }) => kind === 'Pod' && controller)?.uid,
  });
}

function selectorLabelsOf({ name, labels }: ClaimObject['metadata']): Labels | undefined {
  return labels && /-\d+$/.test(name) && JSON.stringify(labels).length <= MAX_LABELS_LENGTH ? labels : undefined;
}

function sourceOf({ metadata, spec }: ClaimObject): Claim['source'] {
  const {
    apiGroup,
    kind,
    name,
    namespace = metadata.namespace ?? 'default',
  } = spec?.dataSourceRef ?? spec?.dataSource ?? {};
  return kind && name ? { group: apiGroup ?? '', kind, name, namespace } : undefined;
}

function progressOf({ metadata, spec, status }: ClaimObject): ClaimProgress | undefined {
  if (!status && !metadata.deletionTimestamp) return undefined;
  const [asked = 0, granted] = [spec?.resources?.requests?.storage, status?.capacity?.storage];
  const isShort = granted !== undefined && granted !== asked && parseQuantity(granted) < parseQuantity(asked);
  const conditions =
    status?.conditions?.filter((each) => each.status === 'True' && /Resiz|Modify/.test(each.type)) ?? [];
  if (status?.phase === 'Bound' && !isShort && conditions.length === 0 && !metadata.deletionTimestamp) return undefined;
  return {
    uid: metadata.uid,
    createdAt: timeOf(metadata.creationTimestamp),
    isPending: status?.phase === 'Pending',
    grantedBytes: isShort ? parseQuantity(granted) : undefined,
    resizeState: status?.allocatedResourceStatuses?.storage,
    conditions: conditions.map(({ type, message, lastTransitionTime }) => ({
      type,
      message,
      since: timeOf(lastTransitionTime),
    })),
    finalizers: metadata.finalizers?.slice(0, MAX_FINALIZERS) ?? [],
  };
}

/** Nearly all claims are simply bound, and a snapshot needs less of those. */
function withoutUnreadMetadata(object: ClaimObject): ClaimObject {
  const { uid, creationTimestamp, finalizers, ...metadata } = object.metadata;
  return {
    ...object,
    metadata: { ...(progressOf(object) ? object.metadata : metadata), labels: selectorLabelsOf(metadata) },
  };
}

/** A selector too long to keep counts as none, which can only let more volumes match. */
function wantsOf({ selector, volumeAttributesClassName = '' }: z.infer<typeof claimSpec> = {}): Claim['wants'] {
  if (!selector && !volumeAttributesClassName) return undefined;
  const required =
    selector && JSON.stringify(selector).length <= MAX_SELECTOR_LENGTH ? selectorRequirements(selector) : [];
  return { labels: required, attributesClass: volumeAttributesClassName };
}

export const CLAIMS = defineKind({
  ...resource('', 'PersistentVolumeClaim', 'persistentvolumeclaims'),
  isNamespaced: true,
  isApplied: true,
  isUsableDuringRelist: true,
  verbs: ['get'],
  schema: claimSchema,
  snapshotSchema: claimSchema.transform(withoutUnreadMetadata),
  record(object) {
    const claim = toClaim(object);
    const { name, namespace, accessModes } = claim;
    return Object.assign(claim, {
      name: interned(name),
      namespace: interned(namespace),
      accessModes: shared(accessModes),
    });
  },
  indexes: { namespace: (claim) => claim.namespace },
});
