import type { Rule } from '../kit.js';
import { ATTACHING } from './attachments.js';
import { BROKEN_CLAIM } from './broken-claim.js';
import { DELETED_CLAIM } from './deleted-claim.js';
import { DOWN_NODE } from './down-node.js';
import { POD_STATUS } from './pod-status.js';
import { PROVISIONING } from './provisioning.js';

/** Causes that appear only after admission, so that no other rule can see them. docs/troubleshooting.md lists them. */
export const stuck: Rule = {
  name: 'stuck',
  checks: [DELETED_CLAIM, BROKEN_CLAIM, DOWN_NODE, ATTACHING, PROVISIONING, POD_STATUS],
};
