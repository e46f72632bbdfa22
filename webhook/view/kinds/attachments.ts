import * as z from 'zod';
import { driverMessage, flag, resource, text, timeOf, timestamp } from '../../kube/index.js';
import { interned } from '../../util.js';
import { defineKind } from '../kind.js';

const volumeError = z.object({ message: driverMessage, time: timestamp }).optional();

export interface Attachment {
  name: string;
  nodeName: string;
  driver: string;
  volumeName?: string;
  createdAt?: number;
  /** Undefined where it is not known, as in a snapshot of version 1. */
  isAttached?: boolean;
  /** When its detach began. */
  deletedAt?: number;
  /** The driver's last error message, and its time. */
  attachError?: { message: string; at?: number };
  detachError?: string;
}

export const ATTACHMENTS = defineKind({
  ...resource('storage.k8s.io', 'VolumeAttachment', 'volumeattachments'),
  isUsableDuringRelist: true,
  verbs: ['get'],
  schema: z.object({
    metadata: z.object({ name: z.string(), creationTimestamp: text, deletionTimestamp: text }),
    spec: z.object({ attacher: z.string(), nodeName: z.string(), source: z.object({ persistentVolumeName: text }) }),
    status: z.object({ attached: flag, attachError: volumeError, detachError: volumeError }).optional(),
  }),
  record({ metadata, spec, status: { attached, attachError, detachError } = {} }): Attachment {
    const attachment = {
      name: interned(metadata.name),
      nodeName: interned(spec.nodeName),
      driver: interned(spec.attacher),
      volumeName: interned(spec.source.persistentVolumeName),
      createdAt: timeOf(metadata.creationTimestamp),
      isAttached: attached,
    };
    // Nearly all are healthy, and omit the other fields to save memory.
    if (!attachError && !detachError && !metadata.deletionTimestamp) return attachment;
    return {
      ...attachment,
      deletedAt: timeOf(metadata.deletionTimestamp),
      attachError:
        attachError && !attached ? { message: attachError.message ?? '', at: timeOf(attachError.time) } : undefined,
      detachError: detachError && (detachError.message ?? ''),
    };
  },
  indexes: {
    node: (attachment: Attachment) => attachment.nodeName,
  },
});

/** An index that is built only at its first use, since it takes memory for each attachment. */
export const attachedVolumeOf = ({ volumeName }: Attachment): string | undefined => volumeName;
