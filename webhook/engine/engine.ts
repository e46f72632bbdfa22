import { apiVersionOf, checkShape, isSameType, podSchema, referenceOf, typeOf } from '../kube/index.js';
import type { ObjectReference } from '../kube/index.js';
import { RULES } from '../rules/index.js';
import { isMap } from '../util.js';
import { CSI_NODES, PODS } from '../view/index.js';
import { findAdapter, TEMPLATE_HOLDERS } from '../workloads/index.js';
import { BindingGuard } from './bindings.js';
import type { Cluster } from './cluster.js';
import type { Config } from './config.js';
import { confirming, judgeConfirmed } from './confirm.js';
import { readCsiNodeWrite } from './csi-nodes.js';
import { withoutHidden } from './hiding.js';
import { judge, type Subject } from './judge.js';
import { BINDINGS, type AdmissionRequest } from './request.js';
import { readScaleUp, scaledKind } from './scale.js';
import { Scope, type JudgeSettings } from './scope.js';
import { requireReadableSize } from './size-limits.js';
import type { Verdict } from './verdict.js';

/** Turns requests into subjects, and gets for `judge` what it cannot read by itself. It never throws. */
export class Engine {
  readonly settings: JudgeSettings;
  private readonly guard: BindingGuard;

  constructor(
    readonly cluster: Cluster,
    readonly config: Config,
    onError?: JudgeSettings['onError'],
  ) {
    this.settings = { config, find: cluster.find, onError };
    this.guard = new BindingGuard(cluster, this.settings);
    // A memory knows only the changes since it was first asked for.
    for (const memory of RULES.flatMap(({ memories = [] }) => memories)) cluster.view.memory(memory);
  }

  mutate(request: AdmissionRequest): Promise<Verdict> {
    return this.failingOpen(referenceIn(request), async (object) => {
      if (!isWrite(request)) return undefined;
      if (isSameType(request.kind, CSI_NODES)) {
        const write = await readCsiNodeWrite(request, this.cluster, this.config);
        return write && this.decide({ type: 'CSINode', object, write });
      }
      if (!isSameType(request.kind, PODS)) return undefined;
      requireReadableSize(request.object, request.oldObject);
      const pod = checkShape(podSchema, request.object);
      const old = request.operation === 'UPDATE' ? checkShape(podSchema, request.oldObject) : undefined;
      return this.decide({ type: 'pod', step: 'mutate', object, pod, old });
    });
  }

  validate(request: AdmissionRequest): Promise<Verdict> {
    return this.failingOpen(referenceIn(request), async (object) => {
      const { kind, operation, object: manifest, oldObject } = request;
      if (isSameType(kind, BINDINGS) && operation === 'CREATE') return this.guard.review(request);
      const scaled = scaledKind(request);
      if (scaled) {
        const write = await readScaleUp(request, scaled, this.cluster, this.config);
        return (
          write &&
          this.decide({ type: 'workload', object: referenceOf(scaled, object.name, object.namespace), ...write })
        );
      }
      if (!isWrite(request)) return undefined;
      // An update cannot change a pod's volumes, so only its creation is judged.
      if (isSameType(kind, PODS) && operation === 'CREATE') {
        requireReadableSize(manifest);
        return this.decide({ type: 'pod', step: 'validate', object, pod: checkShape(podSchema, manifest) });
      }
      const [adapter, old] = [findAdapter(kind, this.config), operation === 'UPDATE' ? (oldObject ?? null) : undefined];
      return adapter && this.decide({ type: 'workload', object, adapter, manifest, old });
    });
  }

  /** Both in turn, as the API server calls them. */
  async admit(request: AdmissionRequest): Promise<Verdict> {
    const mutated = await this.mutate(request);
    const validated = await this.validate({ ...request, object: mutated.change?.after ?? request.object });
    return { ...mutated, ...validated, ...withoutHidden([...mutated.findings, ...validated.findings]) };
  }

  /** For the subjects that the commands choose. */
  judge(subject: Subject): Promise<Verdict> {
    return this.failingOpen(subject.object, () => this.decide(subject));
  }

  private async decide(subject: Subject): Promise<Verdict> {
    const { cluster, settings } = this;
    if (subject.type === 'pod') return judgeConfirmed(subject, cluster, settings);
    if (subject.type !== 'workload') return judge(subject, cluster.view, settings);
    requireReadableSize(subject.manifest, subject.old);
    const { adapter, manifest, object } = subject;
    const reference = adapter.refersTo?.(checkShape(adapter.schema, manifest));
    const holder = reference && TEMPLATE_HOLDERS.find((kind) => isSameType(kind, typeOf(reference)));
    const live = holder && cluster.reader?.().find(holder, reference.name, object.namespace);
    const referredTo = live
      ? await confirming(live)
      : holder && cluster.find?.(referenceOf(holder, reference.name, object.namespace));
    return judgeConfirmed({ ...subject, referredTo }, cluster, settings);
  }

  /** An error on the way to `judge` counts like one inside it. */
  private async failingOpen(
    object: ObjectReference,
    decide: (object: ObjectReference) => Promise<Verdict | undefined>,
  ): Promise<Verdict> {
    try {
      return (await decide(object)) ?? { findings: [] };
    } catch (error) {
      const scope = new Scope(object, this.cluster.view, this.settings);
      scope.fail(error);
      return scope.conclude({ findings: [] });
    }
  }
}

/** The object is not known to be sound yet, and one with a `generateName` has no name. */
function referenceIn({ kind, name, namespace, object }: AdmissionRequest): ObjectReference {
  const stated = isMap(object) && isMap(object.metadata) ? object.metadata.name : undefined;
  const scope = isSameType(kind, CSI_NODES) ? undefined : namespace || 'default';
  return {
    ...referenceOf(kind, typeof stated === 'string' ? stated : name, scope),
    apiVersion: apiVersionOf(kind, kind.version),
  };
}

function isWrite({ operation, subResource }: AdmissionRequest): boolean {
  return (operation === 'CREATE' || operation === 'UPDATE') && !subResource;
}
