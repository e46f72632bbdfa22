import * as z from 'zod';
import { caselessKeys, inTreeSources, labels, nodeSelector, ownKeysAnd, present, storage } from '../../kube/fields.js';
import { flag, text, texts } from '../../kube/fields.js';
import type { Labels, Term } from '../../kube/fields.js';
import { inTreeDisk, migratedTerms, removedPluginIn, type Disk } from '../../kube/in-tree.js';
import { driverMessage, objectKey, parseJsonAs, parseQuantity, resource, zoneTerms } from '../../kube/index.js';
import { isValidTerm, namesNodes, requirementsOf } from '../../kube/selectors.js';
import { interned, shared, withRareFields } from '../../util.js';
import { defineKind, type ViewSettings } from '../kind.js';

/** The parameters of a class, and the attributes of a volume, that say which kind of disk it is. */
export const DISK_TYPE_KEYS = ['type', 'skuname', 'storageaccounttype'];

export const VOLUME_LABELS = 'PersistentVolume.metadata.labels';

const volumeSchema = z.object({
  metadata: z.object({
    name: z.string(),
    deletionTimestamp: text,
    labels: labels.optional(),
    annotations: ownKeysAnd('volume.alpha.kubernetes.io/node-affinity', 'volume.beta.kubernetes.io/storage-class'),
  }),
  spec: z.object({
    accessModes: texts,
    capacity: storage,
    claimRef: z.object({ namespace: text, name: text }).optional(),
    persistentVolumeReclaimPolicy: text,
    storageClassName: text,
    volumeAttributesClassName: text,
    volumeMode: text,
    // The others may hold credentials.
    mountOptions: z
      .array(z.string())
      .transform((all) => all.filter((each) => /^(context=|ro$)/.test(each)))
      .optional(),
    nodeAffinity: z.object({ required: nodeSelector.optional() }).optional(),
    csi: z
      .object({
        driver: z.string(),
        volumeHandle: z.string(),
        fsType: text,
        readOnly: flag,
        volumeAttributes: caselessKeys(...DISK_TYPE_KEYS),
      })
      .optional(),
    ...inTreeSources,
    local: present,
    hostPath: present,
    iscsi: present,
    fc: present,
    rbd: present,
    flexVolume: present,
    vsphereVolume: present,
    azureFile: present,
    cephfs: present,
    glusterfs: present,
  }),
  status: z.object({ phase: text, message: driverMessage }).optional(),
});

const TYPES = ['local', 'hostPath', 'iscsi', 'fc', 'rbd', 'flexVolume', 'vsphereVolume', 'azureFile'] as const;

/** What a claim is matched with, besides the size and the modes. */
export interface Offer {
  className: string;
  /** Undefined if the snapshot lacks them. */
  details?: { labels: Labels; attributesClass: string };
}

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
  reclaimPolicy?: string;
  /** The kind of disk, such as Premium_LRS, where the volume records it. */
  diskType?: string;
  /** The `namespace/name` of the claim that it is bound to, or is reserved for. */
  claimKey?: string;
  /** The `namespace/name` of the deleted claim that it still names. */
  releasedBy?: string;
  isTerminating?: true;
  /** It could not be reclaimed after this claim was deleted. */
  failure?: { claimKey?: string; message?: string };
  /** What a new claim would have to match, once its claim is deleted. */
  formerOffer?: Offer;
  /** A mount option gives all its files one SELinux label. */
  hasFixedLabel?: true;
  /** Present until a claim takes it. */
  offer?: Offer;
  /** Its in-tree plugin, if Kubernetes has removed that. */
  removedPlugin?: string;
  /** It is mounted read-only, whatever a pod asks for. */
  isReadOnly?: boolean;
  /** The nodes that its zone labels allow. */
  zones?: readonly Term[];
  affinity?: readonly Term[];
  /** For an in-tree disk, the terms as they are written and as the scheduler translates them for its CSI driver. */
  migratedAffinity?: readonly Term[];
  /** The affinity comes from the old annotation, which Kubernetes no longer reads. */
  annotation?: 'read' | 'unreadable';
  /** Only the `stowage.dev/` annotations. */
  annotations?: Labels;
}

function toOffer({ metadata, spec }: z.infer<typeof volumeSchema>, { lackedFields }: ViewSettings): Offer {
  const isWhole = !lackedFields?.includes(VOLUME_LABELS);
  return shared({
    className: metadata.annotations?.['volume.beta.kubernetes.io/storage-class'] ?? spec.storageClassName ?? '',
    details: isWhole
      ? { labels: metadata.labels ?? {}, attributesClass: spec.volumeAttributesClassName ?? '' }
      : undefined,
  });
}

function toVolume(object: z.infer<typeof volumeSchema>, settings: ViewSettings): Volume {
  const { metadata, spec, status: { phase = 'Pending', message } = {} } = object;
  const isUnused = (phase === 'Pending' || phase === 'Available') && metadata.deletionTimestamp === undefined;
  const zones = zoneTerms(metadata.labels);
  const backing = spec.csi ? { ...spec.csi, id: spec.csi.volumeHandle } : inTreeDisk(spec);
  const declared = spec.nodeAffinity?.required?.nodeSelectorTerms;
  // On a network volume the old annotation is a leftover: Kubernetes ignores it, and the pod runs anywhere.
  const isOnNode = (spec.local ?? spec.hostPath) !== undefined;
  const json = declared || !isOnNode ? undefined : metadata.annotations?.['volume.alpha.kubernetes.io/node-affinity'];
  const affinity = json === undefined ? declared : readAffinityAnnotation(json);
  const migrated = backing && declared && !spec.csi ? migratedTerms(declared, backing.driver) : undefined;
  const ownAnnotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith('stowage.dev/'));
  const volume: Volume = {
    name: interned(metadata.name),
    type: backing ? 'csi' : (TYPES.find((type) => spec[type]) ?? 'other'),
    disk: backing && { driver: interned(backing.driver), id: backing.id },
    isInTree: !spec.csi,
    fsType: backing?.fsType,
    accessModes: shared(spec.accessModes ?? []),
    bytes: parseQuantity(spec.capacity?.storage ?? 0),
    isBlock: spec.volumeMode === 'Block',
    reclaimPolicy: spec.persistentVolumeReclaimPolicy,
    claimKey: spec.claimRef && (isUnused || phase === 'Bound') ? interned(objectKey(spec.claimRef)) : undefined,
    affinity: affinity && !affinity.flatMap(requirementsOf).some(namesNodes) ? shared(affinity) : affinity,
  };
  return withRareFields(volume, {
    diskType: interned(Object.values(spec.csi?.volumeAttributes ?? {})[0]),
    releasedBy: spec.claimRef && phase === 'Released' ? objectKey(spec.claimRef) : undefined,
    isTerminating: metadata.deletionTimestamp !== undefined || undefined,
    failure: phase === 'Failed' ? { claimKey: spec.claimRef && objectKey(spec.claimRef), message } : undefined,
    formerOffer: phase === 'Released' || phase === 'Failed' ? toOffer(object, settings) : undefined,
    removedPlugin: removedPluginIn(spec),
    hasFixedLabel: spec.mountOptions?.some((each) => each !== 'ro') || undefined,
    isReadOnly: spec.mountOptions?.includes('ro') || spec.csi?.readOnly || undefined,
    migratedAffinity: migrated && shared([...(declared ?? []), ...migrated]),
    offer: isUnused ? toOffer(object, settings) : undefined,
    zones: zones && shared(zones),
    annotation: json === undefined ? undefined : affinity ? 'read' : 'unreadable',
    annotations: ownAnnotations.length > 0 ? shared(Object.fromEntries(ownAnnotations)) : undefined,
  });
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
  laterFields: [VOLUME_LABELS],
  record: toVolume,
  indexes: {
    availableInClass: ({ offer, claimKey }: Volume) => (claimKey === undefined ? offer?.className : undefined),
    keptFor: ({ offer, claimKey }: Volume) => offer && claimKey,
    releasedBy: ({ releasedBy }: Volume) => releasedBy,
  },
});
