// yaml.ts is left out, so that only the commands that need its library load it.

export * from './affinity.js';
export * from './fields.js';
export * from './in-tree.js';
export * from './pod.js';
export * from './pod-status.js';
export * from './quantity.js';
export * from './resource.js';
export * from './selectors.js';
export * from './shape.js';
export * from './stored-pod.js';
export * from './taints.js';
export * from './driver-message.js';
export * from './volume-zones.js';
