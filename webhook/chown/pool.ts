import { Worker } from 'node:worker_threads';
import type { Task } from './folder.js';
import type { RawName } from './handle.js';
import type { Tally } from './tally.js';
import type { Pass } from './traversal.js';
import type { Assignment, WorkerMessage, WorkerSettings } from './worker.js';

/** Not tied to the cores: on a network disk the threads mostly wait. Each costs about 12 MiB. */
const THREADS = 4;
const SETTINGS: WorkerSettings = { tasksWanted: THREADS + 2, failuresShown: 20 };

interface Run {
  readonly pass: Pass;
  readonly tally: Tally;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
}

/** Threads that carry out one pass at a time, handing each other work through this thread. */
export class Pool {
  /** Groups that another walk may have given to entries, in any pass so far. */
  readonly rivals = new Set<number>();
  private readonly workers = Array.from({ length: THREADS }, () => this.startWorker());
  private readonly idle = [...this.workers];
  private readonly queue: Task[] = [];
  private current: Run | undefined;
  private broken: Error | undefined;

  constructor(private readonly onFailure: (path: RawName, reason: string) => void) {}

  run(task: Task, pass: Pass, tally: Tally): Promise<void> {
    if (this.broken) return Promise.reject(this.broken);
    return new Promise((resolve, reject) => {
      this.current = { pass, tally, resolve, reject };
      tally.add('tasks');
      this.queue.push(task);
      this.dispatch(this.current);
    });
  }

  /** Makes the running pass end early. Threads stop between entries, never half way through one. */
  stop(): void {
    this.current?.tally.add('stopped');
  }

  async close(): Promise<void> {
    this.stop();
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }

  private startWorker(): Worker {
    const worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData: SETTINGS,
      // Descriptors are opened by one thread and closed by another.
      trackUnmanagedFds: false,
      resourceLimits: { maxYoungGenerationSizeMb: 2, maxOldGenerationSizeMb: 96 },
    });
    worker.on('message', (message: WorkerMessage) => this.receive(worker, message));
    worker.on('error', (error: Error) => {
      this.broken = error;
      this.current?.reject(error);
    });
    return worker;
  }

  private receive(worker: Worker, message: WorkerMessage): void {
    const run = this.current;
    if (!run) return;
    if (message.kind === 'failure') this.onFailure(message.path, message.reason);
    if (message.kind === 'split') this.queue.push(message.task);
    if (message.kind === 'done') {
      this.idle.push(worker);
      for (const group of message.rivals) this.rivals.add(group);
      if (run.tally.add('tasks', -1) === 0) run.resolve();
    }
    this.dispatch(run);
  }

  private dispatch({ pass, tally }: Run): void {
    for (const task of this.queue.splice(0, this.idle.length)) {
      this.idle.pop()?.postMessage({ task, pass, tally: tally.memory } satisfies Assignment);
    }
  }
}
