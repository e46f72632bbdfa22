import * as z from 'zod';
import { claimTemplateSchema, flag, integer, mountedNames, ownKeysAnd, resource, text } from '../kube/index.js';
import type { ClaimTemplate, Labels } from '../kube/index.js';
import { JOB } from './built-in.js';
import { adapterFromPaths, MAX_LIST_ITEMS, ownedBy, valueAt, type Custom } from './by-paths.js';
import { withFields, workloadName } from './workload.js';

const JOB_SPEC = 'spec.replicatedJobs.[].template.spec';
const JOB_SET_CONTROLLER = 'jobset.sigs.k8s.io/jobset-controller';
const SELECTS_NODES = 'alpha.jobset.sigs.k8s.io/node-selector';

export const JOB_SET = adapterFromPaths<
  Custom<{ suspend?: boolean; managedBy?: string; volumeClaimPolicies?: { templates?: ClaimTemplate[] }[] }>
>(
  {
    ...resource('jobset.x-k8s.io', 'JobSet', 'jobsets'),
    versions: ['v1alpha2'],
    pods: [{ each: 'spec.replicatedJobs', template: 'template.spec.template', replicas: 'replicas' }],
    exact: true,
  },
  {
    keys: [SELECTS_NODES],
    fields: {
      'spec.suspend': flag,
      'spec.managedBy': text,
      'spec.volumeClaimPolicies.[].templates': z.array(claimTemplateSchema).max(MAX_LIST_ITEMS),
      'spec.replicatedJobs.[].name': text,
      'spec.replicatedJobs.[].template.metadata.annotations': ownKeysAnd(SELECTS_NODES),
      [`${JOB_SPEC}.parallelism`]: integer,
      [`${JOB_SPEC}.completions`]: integer,
    },
    finish({ workload, item, object: { metadata, spec = {} } }) {
      const { parallelism = 1, completions = Infinity } = (valueAt(item, 'template.spec') ?? {}) as Record<
        string,
        number | undefined
      >;
      const mounted = mountedNames(workload.pod);
      const shared = (spec.volumeClaimPolicies ?? [])
        .flatMap(({ templates = [] }, policy) =>
          templates.map((template, index) => {
            const name = template.metadata?.name ?? '';
            return {
              template,
              name,
              claimName: `${name}-${workloadName(metadata)}`,
              path: ['spec', 'volumeClaimPolicies', policy, 'templates', index],
            };
          }),
        )
        .filter(({ name }) => mounted.has(name));
      const volumes = [
        ...(workload.pod.spec.volumes ?? []),
        ...shared.map(({ name, claimName }) => ({ name, persistentVolumeClaim: { claimName } })),
      ];
      const firstJob = `${workloadName(metadata)}-${(valueAt(item, 'name') as string | undefined) ?? ''}-0`;
      const jobAnnotations = valueAt(item, 'template.metadata.annotations') as Labels | undefined;
      const job = {
        ...ownedBy({ ...workload, pod: { ...workload.pod, spec: { ...workload.pod.spec, volumes } } }, JOB, firstJob),
        replicas: (workload.replicas ?? 1) * Math.min(parallelism, completions),
        sharedClaims: new Map(shared.map(({ claimName, template }) => [claimName, template])),
        canStillChange: workload.canStillChange || spec.suspend === true,
        runsElsewhere: (spec.managedBy ?? JOB_SET_CONTROLLER) !== JOB_SET_CONTROLLER,
        // The controller then adds a toleration.
        isGuess: (metadata?.annotations?.[SELECTS_NODES] ?? jobAnnotations?.[SELECTS_NODES]) !== undefined,
      };
      return withFields(job, { byVolume: new Map(shared.map(({ name, path }) => [name, path])) });
    },
  },
);
