// What every rule is written with. A rule's folder imports this, since the index has the list of all rules.
export * from './advice.js';
export * from './finding.js';
export * from './rule.js';
export * from './wording.js';
