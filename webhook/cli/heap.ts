import { setFlagsFromString } from 'node:v8';

/**
 * V8 sizes its heap by the machine: on a large one it lets garbage reach four times the live data, and adds a young
 * generation of up to 128 MiB. A list makes a gigabyte of garbage, so the process would grow to all of that. These two
 * flags are read at each collection, so they work after start-up. The young generation keeps the size that it has,
 * so call this before the Kubernetes library is loaded, which would grow it.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=20');
  setFlagsFromString('--semi-space-growth-factor=1');
}
