export * from './adapters.js';
export { workloadsSetting } from './by-paths.js';
export { TEMPLATE_HOLDERS } from './argo-rollout.js';
export * from './ordinals.js';
export * from './owners.js';
export * from './workload.js';
export * from './replacement.js';
export { asStatefulSet, failsOnEviction, newerTemplate, STATEFUL_SET, WHOLE_CLAIM_TEMPLATES } from './built-in.js';
