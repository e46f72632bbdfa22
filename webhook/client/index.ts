// kubeconfig.ts is left out, so that only a command that reaches a live cluster loads its library.
export * from './client.js';
export * from './discovery.js';
export * from './reflector.js';
