export * from './adapters.js';
export * from './ordinals.js';
export * from './workload.js';
