import type { ClusterSource } from '../cluster/reader.js';
import { podSchema } from '../cluster/schema/pod.js';
import type { Config } from '../config.js';
import { checkShape } from '../shape.js';
import { judgeConfirmed, type Judgement } from './confirm.js';
import { mutateCsiNode } from './csi-nodes.js';
import { mutatePod, validatePod } from './pods.js';
import { reapplyPatch } from './reapply.js';
import { isKind, type AdmissionRequest } from './request.js';
import type { Scope } from './trial.js';
import { CannotCheck, uncheckedVerdict } from './unchecked.js';
import { isWarning, type Verdict } from './verdict.js';
import { isWorkloadKind, readWorkload } from './workload-kinds.js';
import { validateWorkload } from './workloads.js';

/** Turns admission requests into verdicts, for the server and the command line alike. It never throws. */
export class Engine {
  constructor(
    readonly source: ClusterSource,
    readonly config: Config,
    /** Told of every error that made the engine let an object pass unchecked. */
    private readonly onError?: (error: unknown) => void,
  ) {}

  mutate(request: AdmissionRequest): Promise<Verdict> {
    return this.failingOpen(() => {
      if (isPodCreation(request)) return this.judgePod(request, mutatePod);
      if (isWrite(request) && isKind(request, '', 'Pod')) return Promise.resolve(this.reapply(request));
      if (!isWrite(request) || !isKind(request, 'storage.k8s.io', 'CSINode')) return undefined;
      return mutateCsiNode(request, this.source, this.config);
    });
  }

  validate(request: AdmissionRequest): Promise<Verdict> {
    return this.failingOpen(() => {
      if (isPodCreation(request)) return this.judgePod(request, validatePod);
      if (!isWrite(request) || !isWorkloadKind(request.kind)) return undefined;
      const { kind } = request.kind;
      const workload = readWorkload(kind, request.object);
      if (workload.isBeingDeleted) return undefined;
      const old = request.operation === 'UPDATE' ? () => readWorkload(kind, request.oldObject) : undefined;
      return this.judge(request, (scope) => validateWorkload(workload, old, scope));
    });
  }

  /** Both hooks in turn, as the API server calls them. */
  async admit(request: AdmissionRequest): Promise<Verdict> {
    const mutated = await this.mutate(request);
    if (mutated.isUnchecked) return mutated;
    const validated = await this.validate({ ...request, object: mutated.change?.after ?? request.object });
    return { ...mutated, ...validated, reports: [...mutated.reports, ...validated.reports] };
  }

  /** The one place where errors turn into "allow and warn", and where `ignore` applies. */
  async failingOpen(decide: () => Promise<Verdict> | undefined): Promise<Verdict> {
    let verdict: Verdict;
    try {
      verdict = (await decide()) ?? { reports: [] };
    } catch (error) {
      if (!(error instanceof CannotCheck)) this.onError?.(error);
      verdict = uncheckedVerdict(error);
    }
    const { ignore } = this.config;
    if (ignore.length === 0) return verdict;
    return { ...verdict, reports: verdict.reports.filter((each) => !isWarning(each) || !ignore.includes(each.id)) };
  }

  private judgePod(request: AdmissionRequest, pass: typeof mutatePod): Promise<Verdict> {
    const pod = checkShape(podSchema, request.object);
    return this.judge(request, (scope) => pass(pod, scope));
  }

  private reapply({ object, oldObject, namespace }: AdmissionRequest): Verdict {
    const scope = { namespace: namespace || 'default', view: this.source.store, config: this.config };
    return reapplyPatch(checkShape(podSchema, object), checkShape(podSchema, oldObject), scope);
  }

  private judge(request: AdmissionRequest, pass: (scope: Scope) => Judgement): Promise<Verdict> {
    const namespace = request.namespace || 'default';
    return judgeConfirmed(this.source, namespace, (view) => pass({ namespace, view, config: this.config }));
  }
}

/** Whether the engine has anything to say about objects of this kind. */
export function isJudgedKind(kind: { group: string; kind: string }): boolean {
  return (kind.group === '' && kind.kind === 'Pod') || isWorkloadKind(kind);
}

function isWrite({ operation, subResource }: AdmissionRequest): boolean {
  return (operation === 'CREATE' || operation === 'UPDATE') && !subResource;
}

/** An update cannot change a pod's volumes, so only its creation is judged. */
function isPodCreation(request: AdmissionRequest): boolean {
  return request.operation === 'CREATE' && !request.subResource && isKind(request, '', 'Pod');
}
