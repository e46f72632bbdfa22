import { boundClaim, pod } from '../../../support/objects.js';
import { asJson, webhookOver } from '../../../support/webhook.js';

export const IMAGE = 'example.test/stowage:1';
export const SIDECAR = 'stowage-ownership';
export const HUGE = boundClaim('data', { size: '500Gi' });

export const webhook = (objects = [], config = {}, env = { STOWAGE_IMAGE: IMAGE }) =>
  webhookOver([HUGE, objects], config, { env });

/** A pod with fsGroup 2000 whose volume v0 is the huge claim. */
export const groupPod = ({ securityContext, ...options } = {}) =>
  asJson(pod('app', { claims: ['data'], securityContext: { fsGroup: 2000, ...securityContext }, ...options }));

export const asyncPod = ({ annotations, ...options } = {}) =>
  groupPod({ annotations: { 'stowage.dev/ownership': 'async', ...annotations }, ...options });

export const containerWith = (fields, mount = {}) => [
  { name: 'app', volumeMounts: [{ name: 'v0', mountPath: '/data', ...mount }], ...fields },
];

export const sidecarOf = ({ spec }) => spec.initContainers?.find(({ name }) => name === SIDECAR);

/** The other rules have their own tests. */
export const ownershipWarnings = ({ warnings }) => warnings.filter((warning) => warning.startsWith('ownership: '));
