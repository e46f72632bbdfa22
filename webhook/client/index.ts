// Only a command that reaches a live cluster loads client.ts and kubeconfig.ts: Node's HTTP and their library are slow to load.
export type * from './client.js';
export * from './discovery.js';
export * from './errors.js';
export * from './pages.js';
export * from './reflector.js';
