import * as z from 'zod';
import { flag, resource, text } from '../kube/index.js';
import { REPLICATION_CONTROLLER } from './built-in.js';
import { adapterFromPaths, LIKE_A_DEPLOYMENT, ownedBy, type Custom } from './by-paths.js';
import { rollingUpdate, surgesFirst, withFields, type RollingUpdate } from './workload.js';

export const DEPLOYMENT_CONFIG = adapterFromPaths<
  Custom<{ replicas?: number; test?: boolean; strategy?: { type?: string; rollingParams?: RollingUpdate } }>
>(
  {
    ...resource('apps.openshift.io', 'DeploymentConfig', 'deploymentconfigs'),
    versions: ['v1'],
    pods: [LIKE_A_DEPLOYMENT],
    exact: true,
  },
  {
    fields: { 'spec.test': flag, 'spec.strategy': z.object({ type: text, rollingParams: rollingUpdate.optional() }) },
    finish({ workload, object: { spec: { replicas: stated = 0, test, strategy } = {} } }) {
      const { type = 'Rolling', rollingParams = {} } = strategy ?? {};
      // If maxSurge is set, maxUnavailable gets no default.
      const params = rollingParams.maxSurge ? { maxUnavailable: 0, ...rollingParams } : rollingParams;
      const replicas = test ? 0 : stated;
      const surge = type === 'Rolling' && surgesFirst(replicas, params) ? 'rollingParams' : undefined;
      return withFields(
        { ...ownedBy(workload, REPLICATION_CONTROLLER), replicas, surge },
        { strategy: ['spec', 'strategy'] },
      );
    },
  },
);
