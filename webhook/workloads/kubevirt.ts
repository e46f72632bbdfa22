import * as z from 'zod';
import { claimSpec, flag, resource, text, type ClaimTemplate, type Path, type PodVolume } from '../kube/index.js';
import { findDefaultClass, type View } from '../view/index.js';
import { fromFlatFields, podFields, podSpecFrom } from './flat.js';
import { customMetadata, referenceTo, withFields, workloadName, type Adapter } from './workload.js';

export const INSTANCES = resource('kubevirt.io', 'VirtualMachineInstance', 'virtualmachineinstances');

const claimed = z.object({ claimName: z.string() }).optional();
const disk = z.object({
  name: z.string(),
  persistentVolumeClaim: claimed,
  memoryDump: claimed,
  ephemeral: z.object({ persistentVolumeClaim: claimed }).optional(),
  dataVolume: z.object({ name: z.string() }).optional(),
});

const virtualMachine = z.object({
  metadata: customMetadata(),
  spec: z.object({
    running: flag,
    runStrategy: text,
    dataVolumeTemplates: z
      .array(
        z.object({ metadata: z.object({ name: z.string() }), spec: z.object({ pvc: claimSpec, storage: claimSpec }) }),
      )
      .optional(),
    template: z.object({
      spec: podFields.omit({ securityContext: true }).extend({ volumes: z.array(disk).optional() }),
    }),
  }),
});

/**
 * CDI completes a DataVolume that has no `pvc` block. It prefers the default class for virtual machines, and takes the
 * volume mode from a StorageProfile, which Stowage does not read. A shared disk gets Block if its driver needs it.
 */
function withCdiDefaults({ spec = {} }: ClaimTemplate, view: View): ClaimTemplate {
  const isShared = spec.accessModes?.some((mode) => mode.endsWith('Many'));
  const storageClassName = spec.storageClassName ?? findDefaultClass(view, 'virtualMachines')?.name;
  return { spec: { ...spec, storageClassName, volumeMode: spec.volumeMode ?? (isShared ? 'Block' : undefined) } };
}

/** Only a guess: an instance type and cluster settings add to the placement, and a StorageProfile to the claims. */
export const VIRTUAL_MACHINE: Adapter<z.infer<typeof virtualMachine>> = {
  ...resource('kubevirt.io', 'VirtualMachine', 'virtualmachines'),
  isCustom: true,
  versions: ['v1', 'v1alpha3'],
  schema: virtualMachine,
  read({
    metadata,
    spec: { running, runStrategy = running ? 'Always' : 'Halted', dataVolumeTemplates = [], template },
  }) {
    const path = ['spec', 'template', 'spec'];
    const { volumes: disks = [] } = template.spec;
    const [sharedClaims, byVolume] = [new Map<string, ClaimTemplate>(), new Map<string, Path>()];
    const indexes = new Map(dataVolumeTemplates.map((each, index) => [each.metadata.name, index]));
    // A hot-plugged disk has a pod of its own, on the same node.
    const volumes = disks.map(({ name, persistentVolumeClaim, memoryDump, ephemeral, dataVolume }): PodVolume => {
      const claimName =
        dataVolume?.name ?? (persistentVolumeClaim ?? memoryDump ?? ephemeral?.persistentVolumeClaim)?.claimName;
      if (claimName === undefined) return { name };
      const index = indexes.get(claimName);
      const { pvc, storage } = dataVolumeTemplates[index ?? -1]?.spec ?? {};
      // A DataVolume makes its claim, whether it comes from a template or is applied beside the machine.
      if (dataVolume) sharedClaims.set(claimName, { spec: pvc ?? storage });
      if (dataVolume && index !== undefined) byVolume.set(name, ['spec', 'dataVolumeTemplates', index]);
      return { name, persistentVolumeClaim: { claimName } };
    });
    const workload = fromFlatFields(metadata, {
      owner: referenceTo(INSTANCES, workloadName(metadata)),
      path,
      spec: podSpecFrom(template.spec),
      replicas: runStrategy === 'Halted' ? 0 : 1,
      claims: [],
      claimsPath: [...path, 'volumes'],
      extras: [[[...path, 'volumes'], volumes]],
    });
    const completeClaim = (name: string, claim: ClaimTemplate, view: View): ClaimTemplate =>
      dataVolumeTemplates[indexes.get(name) ?? -1]?.spec.pvc ? claim : withCdiDefaults(claim, view);
    return [withFields({ ...workload, sharedClaims, completeClaim, isGuess: true }, { byVolume })];
  },
};
