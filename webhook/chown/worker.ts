import { parentPort, workerData } from 'node:worker_threads';
import type { Task } from './folder.js';
import { reasonOf, workFromDescriptorFolder, type RawName } from './handle.js';
import { Tally } from './tally.js';
import { Traversal, type Pass } from './traversal.js';

export interface WorkerSettings {
  /** Work is split while fewer tasks than this are queued or running. */
  readonly tasksWanted: number;
  readonly failuresShown: number;
}

export interface Assignment {
  readonly task: Task;
  readonly pass: Pass;
  readonly tally: SharedArrayBuffer;
}

export type WorkerMessage =
  | { readonly kind: 'split'; readonly task: Task }
  | { readonly kind: 'failure'; readonly path: RawName; readonly reason: string }
  | { readonly kind: 'done'; readonly rivals: readonly number[] };

const settings = workerData as WorkerSettings;
workFromDescriptorFolder();

function send(message: WorkerMessage): void {
  parentPort?.postMessage(message);
}

parentPort?.on('message', (assignment: Assignment) => {
  const tally = new Tally(assignment.tally);
  const traversal = new Traversal(assignment.task, assignment.pass, tally, (path, error) => {
    if (tally.add('failed') <= settings.failuresShown) send({ kind: 'failure', path, reason: reasonOf(error) });
  });
  while (tally.get('stopped') === 0 && traversal.step()) {
    const task = tally.get('tasks') < settings.tasksWanted ? traversal.split() : undefined;
    if (task) {
      tally.add('tasks');
      send({ kind: 'split', task });
    }
  }
  traversal.close();
  send({ kind: 'done', rivals: [...traversal.rivals] });
});
