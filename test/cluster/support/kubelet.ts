import { hasStatus } from '../../../webhook/client/index.js';
import { csiNode } from '../../support/objects.js';

/**
 * The CSINode writes of a kubelet, as pkg/volume/csi/nodeinfomanager makes them: it creates the object empty, and then
 * replaces it whole, one driver at a time.
 */
export async function kubeletOf(api, nodeName) {
  const empty = csiNode(nodeName, {});
  await api.create(empty);

  /** Leaves the other drivers' entries, and the annotations, as they are stored. */
  async function write(driver, entries) {
    const stored = await api.read(empty);
    const others = (stored.spec.drivers ?? []).filter(({ name }) => name !== driver);
    await api.replace({ ...stored, spec: { drivers: [...others, ...entries] } });
  }

  const kubelet = {
    stored: () => api.read(empty),
    /** By driver. */
    async counts() {
      const { drivers } = (await kubelet.stored()).spec;
      return Object.fromEntries((drivers ?? []).map(({ name, allocatable }) => [name, allocatable?.count ?? null]));
    },
    /**
     * RegisterPlugin, as when a driver or the kubelet itself starts. If the API server refuses the entry, the kubelet
     * removes the driver, and the registration has failed until it is tried again.
     */
    async register(driver, count) {
      try {
        await write(driver, csiNode(nodeName, { [driver]: count }).spec.drivers);
        return 'registered';
      } catch (error) {
        if (!hasStatus(error, 422)) throw error;
        await write(driver, []);
        return 'refused';
      }
    },
    /** The driver's socket goes away, which removes its entry, and comes back. */
    async restartDriver(driver, count) {
      await write(driver, []);
      return kubelet.register(driver, count);
    },
  };
  return kubelet;
}
