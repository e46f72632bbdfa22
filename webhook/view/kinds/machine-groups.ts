// The node groups of Cluster API and of OpenShift, which cluster-autoscaler reads in the same way.
import * as z from 'zod';
import { integer, labels, ownerReferences, text, type Labels, type Taint } from '../../kube/fields.js';
import { controllerOf, INSTANCE_TYPE_LABELS, resource } from '../../kube/index.js';
import { defineKind, type Kind } from '../kind.js';

export const UNNAMED_CLUSTER = '?';
const CAPACITY = 'capacity.cluster-autoscaler.kubernetes.io';
const MAX_SIZE = 'cluster-api-autoscaler-node-group-max-size';
/** Cluster API copies only these of a machine's labels to its node. */
const COPIED_LABEL =
  /^(node-role\.kubernetes\.io|(.*\.)?node-restriction\.kubernetes\.io|(.*\.)?node\.cluster\.x-k8s\.io)\//;

const labelled = z.object({ labels: labels.nullish() }).optional();
/** Each cloud has its own word for it. */
const instanceType = z.object({ instanceType: text, vmSize: text, machineType: text, flavor: text });

const machineGroupSchema = z.object({
  metadata: z.object({
    name: z.string(),
    namespace: text,
    deletionTimestamp: text,
    ownerReferences,
    annotations: z
      .object({
        [`cluster.x-k8s.io/${MAX_SIZE}`]: text,
        [`machine.openshift.io/${MAX_SIZE}`]: text,
        [`${CAPACITY}/labels`]: text,
        [`${CAPACITY}/taints`]: text,
        [`${CAPACITY}/csi-driver`]: text,
      })
      .optional(),
  }),
  spec: z.object({
    clusterName: text,
    replicas: integer,
    template: z
      .object({
        metadata: labelled,
        spec: z
          .object({
            metadata: labelled,
            taints: z
              .array(z.object({ key: z.string(), value: text, effect: z.string(), propagation: text }))
              .optional(),
            providerSpec: z.object({ value: instanceType.nullish() }).optional(),
          })
          .optional(),
      })
      .optional(),
  }),
  status: z.object({ replicas: integer, readyReplicas: integer }).optional(),
});

/** A group that the autoscaler may grow, or whose machines are on their way. */
export interface MachineGroup {
  /** As the autoscaler names it: `Kind/namespace/name`. */
  name: string;
  namespace: string;
  /** Cluster API's name for its cluster. Undefined on OpenShift, and in a snapshot that lacks it. */
  clusterName?: string;
  isAutoscaled: boolean;
  labels: Labels;
  /** The keys of its machines' labels, which a setting may copy to its nodes too. */
  machineLabels: string[];
  taints: Taint[];
  /** By driver, from its capacity annotation. */
  limits: Record<string, number>;
  hasMachines: boolean;
}

function toMachineGroup(
  kind: string,
  { metadata, spec, status }: z.infer<typeof machineGroupSchema>,
): MachineGroup | undefined {
  const { name, namespace = 'default', annotations = {} } = metadata;
  const maxSize = Number(
    annotations[`cluster.x-k8s.io/${MAX_SIZE}`] ?? annotations[`machine.openshift.io/${MAX_SIZE}`],
  );
  const ready = status?.readyReplicas ?? 0;
  const isAutoscaled = maxSize > ready;
  // A rollout starts a machine beyond those that the spec asks for.
  if (!isAutoscaled && Math.max(spec.replicas ?? 0, status?.replicas ?? 0) <= ready) return undefined;
  if (metadata.deletionTimestamp !== undefined || controllerOf({ metadata })?.kind === 'MachineDeployment')
    return undefined;

  const { metadata: ofMachines, spec: machine } = spec.template ?? {};
  const machineLabels = Object.entries(ofMachines?.labels ?? {});
  const type = Object.values(machine?.providerSpec?.value ?? {}).find(Boolean);
  const annotatedTaints = pairsIn(annotations[`${CAPACITY}/taints`]).flatMap(([key, rest]): Taint[] => {
    const [value, effect] = rest.split(':');
    return effect ? [{ key, value, effect }] : [];
  });
  // An OnInitialization taint is temporary: it is removed once the node is set up.
  const lastingTaints = (machine?.taints ?? []).filter(({ propagation }) => propagation !== 'OnInitialization');
  const limits = pairsIn(annotations[`${CAPACITY}/csi-driver`]).filter(([, count]) => /^\d+$/.test(count));
  return {
    name: `${kind}/${namespace}/${name}`,
    namespace,
    clusterName: spec.clusterName,
    isAutoscaled,
    labels: {
      ...(type && { [INSTANCE_TYPE_LABELS[0]]: type }),
      ...Object.fromEntries(machineLabels.filter(([key]) => COPIED_LABEL.test(key))),
      ...machine?.metadata?.labels,
      ...Object.fromEntries(pairsIn(annotations[`${CAPACITY}/labels`])),
    },
    machineLabels: machineLabels.map(([key]) => key),
    taints: [
      ...annotatedTaints,
      ...lastingTaints.filter(
        ({ key, effect }) => !annotatedTaints.some((each) => each.key === key && each.effect === effect),
      ),
    ],
    limits: Object.fromEntries(limits.map(([driver, count]) => [driver, Number(count)])),
    hasMachines: spec.replicas !== 0,
  };
}

/** Reads `a=1,b=2`. An entry without `=` is skipped, as the autoscaler skips it. */
function pairsIn(annotation = ''): [string, string][] {
  return annotation.split(',').flatMap((entry): [string, string][] => {
    const at = entry.indexOf('=');
    return at > 0 ? [[entry.slice(0, at).trim(), entry.slice(at + 1).trim()]] : [];
  });
}

/** As a Node's `cluster` has it. Groups of unknown cluster have their namespace alone. */
function clusterOfGroup({ namespace, clusterName }: MachineGroup): string[] {
  return clusterName === undefined ? [namespace, UNNAMED_CLUSTER] : [`${namespace}/${clusterName}`];
}

function machineGroupKind(group: string, kind: string): Kind<MachineGroup, unknown, 'cluster'> {
  return defineKind({
    ...resource(group, kind, `${kind.toLowerCase()}s`),
    isNamespaced: true,
    isCustom: true,
    isAdvisory: true,
    isApplied: true,
    schema: machineGroupSchema,
    record: (object) => toMachineGroup(kind, object),
    indexes: { cluster: clusterOfGroup },
  });
}

export const CLUSTER_API_GROUPS = ['MachineDeployment', 'MachineSet', 'MachinePool'].map((kind) =>
  machineGroupKind('cluster.x-k8s.io', kind),
);
export const OPENSHIFT_MACHINE_SETS = machineGroupKind('machine.openshift.io', 'MachineSet');
