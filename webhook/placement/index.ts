export * from './autoscalers.js';
export * from './availability.js';
export * from './pool.js';
export * from './targets.js';
