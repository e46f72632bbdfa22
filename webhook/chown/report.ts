import { statfsSync } from 'node:fs';
import type { RawName } from './handle.js';

export type Log = (line: string) => void;

export interface Counts {
  readonly entries: number;
  readonly changed: number;
  readonly spared: number;
}

/** Quotes a path so that no name can forge a log line or steer a terminal. */
export function quote(path: string): string {
  return JSON.stringify(path).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => {
    return `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
  });
}

export function toRawName(path: string): RawName {
  return Buffer.from(path).toString('latin1');
}

export function quoteRaw(path: RawName): string {
  return quote(Buffer.from(path, 'latin1').toString());
}

/** An upper bound on the volume's entries, since it may share its filesystem. Zero where inodes are not counted. */
export function inodesInUse(path: string): number {
  try {
    const { files, ffree } = statfsSync(path);
    return Math.max(0, files - ffree);
  } catch {
    return 0;
  }
}

export function describeProgress(counts: Counts, seconds: number, inodes: number): string {
  const left = inodes - counts.entries;
  const estimate =
    left > 0 && counts.entries > 0
      ? `up to ${grouped(left)} entries and ${duration((left * seconds) / counts.entries)} left`
      : 'no estimate of what is left';
  return `${describeWork(counts, seconds)}; ${estimate}`;
}

export function describeWork({ entries, changed, spared }: Counts, seconds: number): string {
  const rate = grouped(entries / Math.max(seconds, 0.001));
  const kept = spared > 0 ? `, ${grouped(spared)} left with the app's own mode` : '';
  return `${grouped(entries)} entries in ${duration(seconds)} (${rate}/s), ${grouped(changed)} changed${kept}`;
}

// toLocaleString would page in several MiB of locale data.
function grouped(count: number): string {
  return count.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ',');
}

function duration(seconds: number): string {
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}
