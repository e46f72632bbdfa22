import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { applyMode, type AppliedFinding, type Config } from '../engine/index.js';
import type { ObjectReference } from '../kube/index.js';
import type { Finding } from '../rules/index.js';
import type { LiveCluster } from '../sources/live-cluster.js';

export interface ControllerOptions {
  cluster: LiveCluster;
  config: Config;
  log: Logger;
  /** Called with what a controller did or could not do, and the object to record the Event on. */
  onFinding: (about: ObjectReference, finding: AppliedFinding) => void;
}

export function report({ onFinding }: ControllerOptions, about: ObjectReference, finding: Finding): void {
  onFinding(about, applyMode(finding, 'enforce', about));
}

export async function sweepEvery(ms: number, controller: { sweep(): Promise<void> }, log: Logger): Promise<never> {
  for (;;) {
    await sleep(ms);
    await controller.sweep().catch((err: unknown) => log.error({ err }, 'internal error in a sweep'));
  }
}
