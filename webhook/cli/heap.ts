import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';

/** The alert StowageMemoryLow uses the same threshold. */
const NEARLY_FULL = 0.85;
const CHECK_EVERY_MS = 2_000;
const WARN_AGAIN_AFTER_MS = 10 * 60_000;

/**
 * V8 sizes its heap by the machine: on a large one it lets garbage reach four times the live data, and adds a young
 * generation of up to 128 MiB. Reading a large cluster makes a gigabyte of garbage, so the process would grow to all of
 * that. These two flags are read at each collection, so they work after start-up. The young generation keeps the size
 * that it has, so call this before the cluster is read.
 */
export function keepHeapSmall(percentOfGarbage = 20): void {
  setFlagsFromString(`--heap-growing-percent=${percentOfGarbage}`);
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** A full heap kills the process without logging the cause, so this warns beforehand. */
export function warnWhenHeapIsNearlyFull(log: Logger): void {
  let quietUntil = 0;
  setInterval(() => {
    const { used_heap_size: used, heap_size_limit: limit } = getHeapStatistics();
    if (used < limit * NEARLY_FULL || performance.now() < quietUntil) return;
    quietUntil = performance.now() + WARN_AGAIN_AFTER_MS;
    const [usedMiB, limitMiB] = [used, limit].map((bytes) => Math.round(bytes / 2 ** 20));
    log.warn({ usedMiB, limitMiB }, "the heap is nearly full; raise the container's memory limit");
  }, CHECK_EVERY_MS).unref();
}
