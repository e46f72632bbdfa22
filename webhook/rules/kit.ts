// Shared helpers for rules. A rule imports this file, not the index, which imports every rule.
export * from './advice/answers.js';
export * from './advice/closed-nodes.js';
export * from './advice/commands.js';
export * from './advice/grow.js';
export * from './advice/managers.js';
export * from './advice/quotas.js';
export * from './advice/rebind.js';
export * from './advice/start-empty.js';
export * from './finding.js';
export * from './matching.js';
export * from './rule.js';
export * from './starting.js';
export * from './wording.js';
