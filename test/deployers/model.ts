// Reads the order of one phase off its graph.
import { expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { Graph, Phase } from '../../src/model/graph.ts';
import type { Settings } from '../../src/model/settings.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { GateIndex } from '../../src/prove/gate-index.ts';
import { reach } from '../../src/prove/progress.ts';
import { briefOf, load, type Sketches } from '../check/sketches.ts';

interface Happening {
  readonly step: string;
  readonly kind: string;
  readonly name: string;
  /** What precedes it in every schedule. */
  readonly after: Happening[];
}

/** The writes and deletes that can happen, and the readiness and disappearances that the deployer waits for. */
export function happeningsIn({ events, gates, windows, goal }: Graph): Happening[] {
  const network = new GateIndex(events.length, gates);
  const shut = windows
    .filter(
      ({ event, closedBy, unless, doubt }) =>
        !doubt && unless.length === 0 && !reach(network, new Set([closedBy])).has(event),
    )
    .map(({ event }) => event);
  const { schedule } = reach(network, new Set(shut));
  const isRequest = (id) => ['applied', 'deleting'].includes(events[id].step);
  const ordering = gates.filter(({ reason }) => reason.kind === 'order').flatMap(({ on }) => on);
  const isAwaited = (id) => ['ready', 'current', 'gone'].includes(events[id].step) && ordering.includes(id);
  const ends = schedule.filter((id) => isRequest(id) || (events[id].step === 'barrier' && goal.includes(id)));
  const found: { happening: Happening; without: { has(id: number): boolean } }[] = [];
  for (const id of schedule.filter((id) => isRequest(id) || isAwaited(id))) {
    const without = reach(network, new Set([...shut, id]));
    if (ends.every((end) => without.has(end))) continue;
    const { step, object } = events[id];
    const after = found.filter((earlier) => !earlier.without.has(id)).map(({ happening }) => happening);
    found.push({ happening: { step, kind: object.kind, name: object.name, after }, without });
  }
  return found.map(({ happening }) => happening);
}

/** `a b > (a) > -c`: a and b are written, then a is awaited, and then c is deleted. */
function orderIn(graph: Graph): string {
  const layers: string[][] = [];
  const depths = new Map<Happening, number>();
  for (const happening of happeningsIn(graph)) {
    const { step, name, after } = happening;
    const depth = Math.max(-1, ...after.map((earlier) => depths.get(earlier)!)) + 1;
    depths.set(happening, depth);
    (layers[depth] ??= []).push({ applied: name, deleting: `-${name}`, gone: `(-${name})` }[step] ?? `(${name})`);
  }
  return layers.map((layer) => layer.sort().join(' ')).join(' > ');
}

interface Expectation {
  /** As far as it gets. */
  readonly order?: string;
  /** Every finding of the phase, advice included. None by default. */
  readonly findings?: readonly string[];
  readonly assumes?: string;
}

interface Scenario extends Partial<Record<Phase, Expectation | string>> {
  readonly given: Sketches;
  /** The revision that `update` starts from. */
  readonly before?: Sketches;
  readonly argocd?: Partial<Settings['argocd']>;
  readonly helm?: Partial<Settings['helm']>;
}

export function scenarios(deployer: DeployerName, table: Record<string, Scenario>): void {
  test.for(Object.entries(table))('%s', async ([, { given, before, argocd, helm, ...phases }]) => {
    const { root, options } = await load(given, deployer);
    const settings = { argocd: { ...options.settings.argocd, ...argocd }, helm: { ...options.settings.helm, ...helm } };
    const earlier = before && (await load(before, deployer)).root;
    expect(Object.keys(phases)).not.toEqual([]);
    for (const [phase, stated] of Object.entries(phases) as [Phase, Expectation | string][]) {
      const {
        order,
        findings = [],
        assumes,
      } = typeof stated === 'string' ? ({ order: stated } as Expectation) : stated;
      const result = checkTree(root, {
        ...options,
        settings,
        phases: [phase],
        before: phase === 'update' ? earlier : undefined,
      });
      expect.soft(result.findings.map(briefOf)).toEqual(findings.map((finding) => `${phase} ${finding}`));
      if (order !== undefined) expect.soft(orderIn(result.graphs.get(phase)!)).toBe(order);
      if (assumes) expect.soft(result.assumed.map(({ code }) => code)).toContain(assumes);
    }
  });
}

export const config = (name: string, metadata = '') => `ConfigMap ${name} ${metadata}`;
export const needing = (target: string) => ({ 'tideway.dev/ready-needs': target });
export const LATE_BINDING = `StorageClass.storage.k8s.io /local provisioner: example.com/disk, volumeBindingMode: WaitForFirstConsumer`;
export const claim = (name: string, metadata = '') =>
  `PersistentVolumeClaim ${name} ${metadata} spec: {storageClassName: local}`;
/** A resource that only its operator lets go. */
export const finalized = (name: string, annotations = '') =>
  `Widget.example.com ${name} metadata: {finalizers: [example.com/cleanup], annotations: {${annotations}}};`;
