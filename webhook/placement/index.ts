export * from './autoscalers.js';
export * from './availability.js';
export * from './instance-types.js';
export * from './neighbours.js';
export * from './pool.js';
export * from './replicas.js';
export * from './targets.js';
