import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { userOf } from '../../support/advice.js';
import { readerCredentials } from '../../support/manifests.js';
import { boundClaim, EBS, freeVolume, storageClass } from '../../support/objects.js';
import { eventually } from '../../support/stowage.js';
import { podOf } from '../support/fixtures.js';
import { lab } from '../support/lab.js';

let user;

/** Stowage reads with the rights of the chart's reader role, and its commands are run by an administrator. */
export async function startUser() {
  user = userOf(lab.cluster, ['--kubeconfig', await readerCredentials(lab.cluster)]);
}

export const adviceOn = (...args) => user.adviceOn(...args);
export const paste = (...args) => user.paste(...args);
export const attempt = (...args) => user.attempt(...args);
export const follow = async (target, id, edit?) => paste((await adviceOn(target, id)).commands, edit);

/** With no kubelet, only such a pod goes when it is deleted. */
export const QUICK = { terminationGracePeriodSeconds: 0 };
export const disks = storageClass('disks', EBS, { isDefault: true, allowVolumeExpansion: true });
/** A new claim takes one of these, as it would get an empty volume from a provisioner. */
export const emptyVolumes = ['empty-1', 'empty-2'].map((name) => freeVolume(name, { storageClassName: 'disks' }));

export function withData(name, persistentVolumeReclaimPolicy = 'Delete', options?) {
  const [volume, itsClaim] = boundClaim(name, { storageClassName: 'disks', ...options });
  return [{ ...volume, spec: { ...volume.spec, persistentVolumeReclaimPolicy } }, itsClaim];
}

/** Resolves to the pod of this app that has a node, once it is another than `old`. */
export const placedPodOf = (app, old?) =>
  eventually(async () => {
    const found = await podOf(app);
    return (
      found.spec.nodeName && found.metadata.uid !== old?.metadata.uid && { apiVersion: 'v1', kind: 'Pod', ...found }
    );
  });

export async function expectOnOldVolume([volume, itsClaim]) {
  const [storedVolume, { metadata, spec }] = await Promise.all([volume, itsClaim].map(lab.api.read));
  expect([spec.volumeName, metadata.deletionTimestamp]).toEqual([volume.metadata.name, undefined]);
  expect(storedVolume).toMatchObject({
    spec: { claimRef: { uid: metadata.uid }, persistentVolumeReclaimPolicy: volume.spec.persistentVolumeReclaimPolicy },
    status: { phase: 'Bound' },
  });
  expect(storedVolume.metadata.deletionTimestamp).toBeUndefined();
}

export const setReady = (node, status) => lab.api.setStatus(node, { conditions: [{ type: 'Ready', status }] });

/** Creates the Event as the component that reports it would, about the object as it is stored. */
export async function report(event) {
  const { involvedObject } = event;
  const { metadata } = await lab.api.read({ ...involvedObject, metadata: involvedObject });
  await lab.api.create({
    ...event,
    metadata: { ...event.metadata, name: randomUUID() },
    involvedObject: { ...involvedObject, uid: metadata.uid },
  });
}
