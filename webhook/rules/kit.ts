// Shared helpers for rules. A rule imports this file, not the index, which imports every rule.
export * from './advice.js';
export * from './finding.js';
export * from './rule.js';
export * from './wording.js';
