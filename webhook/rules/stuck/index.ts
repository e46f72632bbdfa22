import type { Rule } from '../kit.js';
import { ATTACHING } from './attachments.js';
import { BROKEN_CLAIM } from './broken-claim.js';
import { CRASHES } from './crashes.js';
import { DELETED_CLAIM } from './deleted-claim.js';
import { DOWN_NODE } from './down-node.js';
import { MOUNTING } from './mounts.js';
import { NOT_CREATED } from './not-created.js';
import { POD_STATUS } from './pod-status.js';
import { PROVISIONING } from './provisioning.js';
import { RESIZE } from './resize.js';

/** Causes that appear only after admission, so that no other rule can see them. docs/tasks/stuck-pod.md lists them. */
export const stuck: Rule = {
  name: 'stuck',
  checks: [
    DELETED_CLAIM,
    BROKEN_CLAIM,
    NOT_CREATED,
    DOWN_NODE,
    ATTACHING,
    MOUNTING,
    PROVISIONING,
    CRASHES,
    RESIZE,
    POD_STATUS,
  ],
};
