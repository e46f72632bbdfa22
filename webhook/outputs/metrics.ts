import { setImmediate as nextTurn } from 'node:timers/promises';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { BINDINGS, isJudgedKind, overallEffect, type AnsweredReview, type Config } from '../engine/index.js';
import { isSameType } from '../kube/index.js';
import { ruleOf, RULES } from '../rules/index.js';
import { CSI_NODES, type Cluster, type View } from '../view/index.js';

const NODES_PER_TURN = 100;

export interface MetricsOptions {
  cluster: Cluster & { ages?(): [string, number][] };
  config: Config;
  certificateExpiry: () => Date | undefined;
}

export class Metrics {
  private readonly registry = new Registry();
  private readonly registers = [this.registry];

  private readonly reviews = new Counter({
    name: 'stowage_reviews_total',
    help: 'Admission reviews answered.',
    labelNames: ['hook', 'kind', 'result'],
    registers: this.registers,
  });
  private readonly findings = new Counter({
    name: 'stowage_findings_total',
    help: 'Findings, by rule, ID and what came of them.',
    labelNames: ['rule', 'id', 'result'],
    registers: this.registers,
  });
  private readonly duration = new Histogram({
    name: 'stowage_review_duration_seconds',
    help: 'Time from a parsed review to its answer.',
    labelNames: ['hook'],
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5],
    registers: this.registers,
  });
  readonly events = new Counter({
    name: 'stowage_events_total',
    help: 'Kubernetes Events sent, failed, or dropped by the rate limit.',
    labelNames: ['result'],
    registers: this.registers,
  });
  readonly evictions = new Counter({
    name: 'stowage_evictions_total',
    help: 'Pods evicted because their pin went stale.',
    registers: this.registers,
  });

  constructor(private readonly options: MetricsOptions) {
    const { cluster, certificateExpiry } = options;
    const { registers } = this;
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      name: 'stowage_cache_age_seconds',
      help: 'Time since the API server last showed that the view of a kind is current.',
      labelNames: ['kind'],
      registers,
      collect() {
        for (const [kind, age] of cluster.ages?.() ?? []) this.set({ kind }, age);
      },
    });
    new Gauge({
      name: 'stowage_cache_stale',
      help: '1 while the view is too old to judge by, and every object passes unchecked.',
      registers,
      collect() {
        this.set(cluster.staleness?.() === undefined ? 0 : 1);
      },
    });
    new Gauge({
      name: 'stowage_certificate_expiry_timestamp_seconds',
      help: 'When the serving certificate expires, or 0 while there is none.',
      registers,
      collect() {
        this.set((certificateExpiry()?.getTime() ?? 0) / 1000);
      },
    });
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  observe({ endpoint: hook, request: { kind }, verdict, seconds }: AnsweredReview): void {
    // A client chooses the kind, and must not be able to make series without end.
    const isKnown = isJudgedKind(kind) || isSameType(kind, BINDINGS) || isSameType(kind, CSI_NODES);
    this.reviews.inc({ hook, kind: isKnown ? kind.kind : 'other', result: overallEffect(verdict) });
    this.duration.observe({ hook }, seconds);
    for (const finding of verdict.findings)
      this.findings.inc({ rule: ruleOf(finding), id: finding.id, result: finding.effect });
  }

  async render(): Promise<string> {
    const { cluster, config } = this.options;
    return `${await this.registry.metrics()}\n${await nodeGauges(cluster.view, config)}`;
  }
}

/**
 * The rules' series for each node. At 5,000 nodes these are most of a scrape, so they are written a few nodes at a time:
 * a registry renders in one go, and reviews would wait for it.
 */
async function nodeGauges(view: View, config: Config): Promise<string> {
  const gauges = RULES.flatMap((rule) => rule.gauges ?? []);
  const helps = gauges.flatMap(({ help }) => Object.entries(help));
  const lines = new Map(helps.map(([name, help]) => [name, [`# HELP ${name} ${help}\n# TYPE ${name} gauge\n`]]));
  for (const [index, { name }] of [...view.nodes.each()].entries()) {
    if (index % NODES_PER_TURN === 0) await nextTurn();
    const node = view.nodes.get(name);
    for (const [metric, labels, value] of node ? gauges.flatMap((each) => each.of(node, view, config)) : []) {
      const pairs = Object.entries({ node: name, ...labels }).map(([key, text]) => `${key}=${JSON.stringify(text)}`);
      lines.get(metric)?.push(`${metric}{${pairs.join()}} ${value}\n`);
    }
  }
  return [...lines.values()].flat().join('');
}
