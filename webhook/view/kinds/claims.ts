import { z } from 'zod';
import { ownerReferences, text, type Labels, type Requirement } from '../../kube/fields.js';
import { claimAnnotations, claimSpec, parseQuantity, resource, selectorRequirements } from '../../kube/index.js';
import { interned, shared, withRareFields } from '../../util.js';
import { defineKind } from '../kind.js';

// Whoever writes a claim must not be able to make its record large.
const MAX_ANNOTATIONS = 16;
const MAX_VALUE_LENGTH = 64;
const MAX_NAME_LENGTH = 253;
const MAX_SELECTOR_LENGTH = 2048;

const claimSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    annotations: claimAnnotations,
    deletionTimestamp: text,
    ownerReferences,
  }),
  spec: claimSpec,
  status: z.object({ phase: text }).optional(),
});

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
  /** Only the `stowage.dev/` annotations. */
  annotations?: Labels;
  /** The UID of the pod that an ephemeral volume's claim was made for. */
  podUid?: string;
}

export function toClaim({ metadata, spec, status }: z.infer<typeof claimSchema>): Claim {
  const own = Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith('stowage.dev/'))
    .slice(0, MAX_ANNOTATIONS)
    .map(([key, value]) => [key, interned(value.slice(0, MAX_VALUE_LENGTH))] as const);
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
    wants: spec?.volumeName ? undefined : wantsOf(spec),
    annotations: own.length > 0 ? shared(Object.fromEntries(own)) : undefined,
    podUid: metadata.ownerReferences?.find(({ kind, controller }) => kind === 'Pod' && controller)?.uid,
  });
}

/** A selector too long to keep counts as none, which can only let more volumes match. */
function wantsOf({ selector, volumeAttributesClassName = '' }: z.infer<typeof claimSpec> = {}): Claim['wants'] {
  if (!selector && !volumeAttributesClassName) return undefined;
  const labels =
    selector && JSON.stringify(selector).length <= MAX_SELECTOR_LENGTH ? selectorRequirements(selector) : [];
  return { labels, attributesClass: volumeAttributesClassName };
}

export const CLAIMS = defineKind({
  ...resource('', 'PersistentVolumeClaim', 'persistentvolumeclaims'),
  isNamespaced: true,
  isApplied: true,
  isUsableDuringRelist: true,
  verbs: ['get'],
  schema: claimSchema,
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
