import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { hasStatus } from '../../../webhook/client/index.js';
import { lab } from './lab.js';

const TYPE = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };
const RETRY_AFTER_MS = 3_000;

export const attachments = () => lab.api.list(TYPE.kind, undefined, TYPE.apiVersion);

/** The real attach-detach controller looks after such a node, and asks for its pods' volumes. */
export function attaching([node, ...rest]) {
  const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  return [{ ...node, metadata: { ...node.metadata, annotations } }, ...rest];
}

/**
 * Stands in for a driver's attacher until the test ends. `errorFor` gets an attachment's spec and the number of volumes
 * that its node has, and returns the error to answer with, if any. Like the real one, it writes the error at each retry.
 */
export function startAttacher(errorFor = () => undefined) {
  let isRunning = true;
  const isDue = ({ metadata, status: { attached, attachError } }) =>
    !attached && !metadata.deletionTimestamp && !(Date.now() - Date.parse(attachError?.time) < RETRY_AFTER_MS);
  async function answerAll() {
    const all = await attachments();
    for (const each of all.filter(isDue)) {
      const attached = all.filter(({ spec, status }) => status.attached && spec.nodeName === each.spec.nodeName);
      const message = errorFor(each.spec, attached.length);
      each.status = { attached: !message, attachError: message ? { message, time: new Date().toISOString() } : null };
      await lab.api.setStatus({ ...TYPE, ...each }, each.status).catch((error) => {
        if (!hasStatus(error, 404)) throw error;
      });
    }
  }
  const running = (async () => {
    for (; isRunning; await sleep(400)) await answerAll();
  })();
  onTestFinished(() => ((isRunning = false), running));
}
