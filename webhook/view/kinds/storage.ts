import * as z from 'zod';
import { spend } from '../../budget.js';
import { caselessKeys, flag, labelSelector, quantity, text, texts, timeOf } from '../../kube/fields.js';
import type { Labels, Requirement, Term } from '../../kube/fields.js';
import { driverOfProvisioner, parseQuantity, resource, selectorRequirements } from '../../kube/index.js';
import { byName, interned } from '../../util.js';
import { defineKind, type Records, type ViewSettings } from '../kind.js';
import { DISK_TYPE_KEYS } from './volumes.js';

const VIRT_DEFAULT = 'storageclass.kubevirt.io/is-default-virt-class';

export const CLASS_PARAMETERS = 'StorageClass.parameters';
export const CLASS_MAX_SHARES = 'StorageClass.parameters.maxshares';
const CLASS_EXPANSION = 'StorageClass.allowVolumeExpansion';
const CLASS_RECLAIM_POLICY = 'StorageClass.reclaimPolicy';

/** With one of these parameters, Longhorn makes a volume that is not an empty file system of root's. */
export const CONTENT_KEYS = ['frombackup', 'datasource', 'backingimage', 'mkfsparams'];

/** Only their presence is kept, since one may be a private URL. */
function withoutContentValues(parameters: Labels | undefined): Labels | undefined {
  const masked = ([key, value]: [string, string]): [string, string] => [
    key,
    value && CONTENT_KEYS.includes(key) ? 'set' : value,
  ];
  return parameters && Object.fromEntries(Object.entries(parameters).map(masked));
}

const storageClassSchema = z.object({
  metadata: z.object({
    name: z.string(),
    creationTimestamp: text,
    annotations: z
      .object({
        'storageclass.kubernetes.io/is-default-class': text,
        'storageclass.beta.kubernetes.io/is-default-class': text,
        [VIRT_DEFAULT]: text,
      })
      .optional(),
  }),
  provisioner: z.string(),
  parameters: caselessKeys(...DISK_TYPE_KEYS, 'use-allowed-disk-topology', 'maxshares', ...CONTENT_KEYS)
    .transform(withoutContentValues)
    .optional(),
  volumeBindingMode: text,
  allowVolumeExpansion: flag,
  reclaimPolicy: text,
  // The others may hold credentials.
  mountOptions: z
    .array(z.string())
    .transform((all) => all.filter((each) => each.startsWith('context=')))
    .optional(),
  allowedTopologies: z
    .array(z.object({ matchLabelExpressions: z.array(z.object({ key: z.string(), values: texts })).optional() }))
    .optional(),
});

export interface StorageClass {
  name: string;
  provisioner: string;
  driver?: string;
  /** Those that Stowage reads, by their names in lower case. */
  parameters: Labels;
  waitsForConsumer: boolean;
  /** Undefined if the snapshot does not say. */
  canExpand?: boolean;
  /** Undefined if the snapshot does not say. */
  reclaimPolicy?: string;
  /** A mount option gives all files of its volumes one SELinux label. */
  hasFixedLabel: boolean;
  allowedTopologies?: readonly Term[];
  isDefault: boolean;
  isDefaultForVirtualMachines: boolean;
  /** Those of its kind's `laterFields` that its snapshot lacks. */
  lackedFields?: readonly string[];
  created: string;
}

function toStorageClass(object: z.infer<typeof storageClassSchema>, { lackedFields }: ViewSettings): StorageClass {
  const { metadata, provisioner, allowedTopologies = [] } = object;
  const terms = allowedTopologies.map(({ matchLabelExpressions = [] }): Term => ({
    matchExpressions: matchLabelExpressions.map(({ key, values }) => ({ key, operator: 'In', values })),
  }));
  const { [VIRT_DEFAULT]: virtDefault, ...defaults } = metadata.annotations ?? {};
  return {
    name: metadata.name,
    provisioner,
    driver: driverOfProvisioner(provisioner),
    parameters: object.parameters ?? {},
    waitsForConsumer: object.volumeBindingMode === 'WaitForFirstConsumer',
    canExpand: object.allowVolumeExpansion ?? (lackedFields?.includes(CLASS_EXPANSION) ? undefined : false),
    reclaimPolicy: object.reclaimPolicy ?? (lackedFields?.includes(CLASS_RECLAIM_POLICY) ? undefined : 'Delete'),
    hasFixedLabel: (object.mountOptions ?? []).length > 0,
    allowedTopologies: terms.length > 0 ? terms : undefined,
    isDefault: Object.values(defaults).includes('true'),
    isDefaultForVirtualMachines: virtDefault === 'true',
    lackedFields,
    // A class from a manifest has no timestamp, and will be the newest once it is applied.
    created: metadata.creationTimestamp ?? '9999',
  };
}

/** Of several default classes, the newest, and then the first by name. */
export function findDefaultClass(
  view: Records,
  role: 'default' | 'virtualMachines' = 'default',
): StorageClass | undefined {
  const defaults = [...view.where(CLASSES, 'role', role)];
  spend(defaults.length / 8);
  return defaults.sort((a, b) => (a.created === b.created ? byName(a, b) : a.created > b.created ? -1 : 1))[0];
}

export const CLASSES = defineKind({
  ...resource('storage.k8s.io', 'StorageClass', 'storageclasses'),
  isApplied: true,
  schema: storageClassSchema,
  laterFields: [CLASS_PARAMETERS, CLASS_MAX_SHARES, CLASS_EXPANSION, CLASS_RECLAIM_POLICY],
  record: toStorageClass,
  indexes: {
    role: ({ isDefault, isDefaultForVirtualMachines }) => [
      ...(isDefault ? ['default'] : []),
      ...(isDefaultForVirtualMachines ? ['virtualMachines'] : []),
    ],
  },
});

export const CSI_DRIVERS = defineKind({
  ...resource('storage.k8s.io', 'CSIDriver', 'csidrivers'),
  isApplied: true,
  schema: z.object({
    metadata: z.object({ name: z.string(), creationTimestamp: text }),
    spec: z
      .object({
        attachRequired: flag,
        storageCapacity: flag,
        fsGroupPolicy: text,
        seLinuxMount: flag,
        preventPodSchedulingIfMissing: flag,
      })
      .optional(),
  }),
  record: ({ metadata, spec }) => ({ ...spec, createdAt: timeOf(metadata.creationTimestamp) }),
});

export interface Capacity {
  className: string;
  /** The size of the largest volume that can be made. */
  bytes: number;
  /** What a node must meet to use it. Undefined if none can. */
  topology?: Requirement[];
}

export const CAPACITIES = defineKind({
  ...resource('storage.k8s.io', 'CSIStorageCapacity', 'csistoragecapacities'),
  isNamespaced: true,
  isAdvisory: true,
  schema: z.object({
    metadata: z.object({ name: z.string(), namespace: text }),
    storageClassName: z.string(),
    capacity: quantity.optional(),
    maximumVolumeSize: quantity.optional(),
    nodeTopology: labelSelector.optional(),
  }),
  record: ({ storageClassName, capacity, maximumVolumeSize, nodeTopology }): Capacity => ({
    className: interned(storageClassName),
    bytes: parseQuantity(maximumVolumeSize ?? capacity ?? 0),
    topology: nodeTopology && selectorRequirements(nodeTopology),
  }),
  indexes: { className: ({ className }) => className },
});
