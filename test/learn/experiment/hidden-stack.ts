// Stacks whose needs no manifest shows, and the operators that enforce them on the in-memory cluster.
import { EmbeddedCluster } from '../../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../../src/cluster/embedded/virtual-clock.ts';
import { ApiError } from '../../../src/cluster/port.ts';
import { experiment, EXPERIMENT_STACK } from '../../../src/learn/experiment/experiment.ts';
import { groupBy } from '../../../src/model/collections.ts';
import { asYaml, configMap, definition, job, object } from '../../engine/objects.ts';
import { objectsOf } from '../../manifests.ts';
import { seeded } from '../../seeded.ts';

export interface HiddenNeed {
  subject: string;
  to: 'apply' | 'ready' | 'delete';
  /** Any one of these is enough. */
  targets: string[];
  state: 'exists' | 'ready' | 'gone';
  /** An annotation states it. */
  isStated?: boolean;
}

export interface HiddenStack {
  /** The kind of each object, by name. A Job fails if its needs do not hold when it ends. */
  kinds: Record<string, 'ConfigMap' | 'Widget' | 'Job'>;
  needs: HiddenNeed[];
  /** These have a finalizer, even if it needs nothing. */
  held?: string[];
  /** Milliseconds for the object's next step. */
  delayOf?: (name: string) => number;
}

export const ID = { name: EXPERIMENT_STACK, namespace: 'lab' };
const DEFINITIONS = { group: 'apiextensions.k8s.io', version: 'v1', kind: 'CustomResourceDefinition' };

/** What an install without some objects comes to, as `NAME exists` and `NAME ready`. */
export function settled(names: string[], needs: HiddenNeed[], withheld: string[]): Set<string> {
  const facts = new Set<string>();
  const bySubject = groupBy(needs, ({ subject }) => subject);
  const can = (name: string, step: string) =>
    (bySubject.get(name) ?? []).every(
      ({ to, targets, state }) => to !== step || targets.some((target) => facts.has(`${target} ${state}`)),
    );
  for (let size = -1; size < facts.size;) {
    size = facts.size;
    for (const name of names.filter((each) => !withheld.includes(each) && !facts.has(`${each} ready`))) {
      if (can(name, 'apply')) facts.add(`${name} exists`);
      if (facts.has(`${name} exists`) && can(name, 'ready')) facts.add(`${name} ready`);
    }
  }
  return facts;
}

/** About one need for every two objects. One in seven has alternatives, and one step in fifty takes four times as long. */
export function randomStack(seed: number, size: number): HiddenStack {
  const { between, pick, chance, times } = seeded(seed);
  const names = Array.from({ length: size }, (_, index) => `o${between(100, 999)}-${index}`);
  const kinds = Object.fromEntries(
    names.map((name) => [name, chance(30) ? 'ConfigMap' : chance(20) ? 'Job' : 'Widget']),
  );
  const drawn = times(0, size, (): HiddenNeed => {
    const index = between(1, size - 1);
    const [subject, earlier] = [names[index], names.slice(0, index)];
    const to = chance(15) ? 'delete' : kinds[subject] === 'ConfigMap' || chance(15) ? 'apply' : 'ready';
    if (to === 'delete' && chance(25)) return { subject: pick(earlier), to, targets: [subject], state: 'gone' };
    const state = to !== 'delete' && chance(60) ? 'ready' : 'exists';
    const choices = to === 'ready' && state === 'exists' ? names.filter((name) => name !== subject) : earlier;
    const targets = [...new Set(chance(14) ? times(2, 3, () => pick(choices)) : [pick(choices)])];
    return { subject, to, targets, state, isStated: to === 'ready' && targets.length === 1 && chance(10) };
  });
  // A stack that no order can install has nothing to teach.
  const needs: HiddenNeed[] = [];
  for (const need of drawn) if (settled(names, [...needs, need], []).size === 2 * size) needs.push(need);
  const usual = new Map(names.map((name) => [name, between(100, 8000)]));
  const delayOf = (name: string) => (usual.get(name)! * between(30, 150) * (chance(2) ? 4 : 1)) / 100;
  const sorted = Object.fromEntries(names.toSorted().map((name) => [name, kinds[name]]));
  return { kinds: sorted as HiddenStack['kinds'], needs, held: names.filter(() => chance(3)), delayOf };
}

export function manifestsFor({ kinds, needs }: HiddenStack): any[] {
  return Object.entries(kinds).map(([name, kind]) => {
    const stated = needs
      .filter(({ subject, isStated }) => isStated && subject === name)
      .map(({ targets: [target], state }) => `${kinds[target]}/${target} ${state}`);
    const annotations: Record<string, string> = stated.length > 0 ? { 'tideway.dev/ready-needs': stated.join() } : {};
    if (kind === 'Widget') return object('example.com/v1', kind, name, annotations, { spec: {} });
    return kind === 'Job' ? job(name, annotations) : configMap(name, annotations);
  });
}

/** A cluster whose operators know the stack's needs. */
export async function clusterWith({ kinds, needs, held = [], delayOf = () => 1000 }: HiddenStack) {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  const widgets = definition('example.com', 'Widget', {}, true);
  await cluster.create(
    { type: (await cluster.resolve(DEFINITIONS))!, namespace: '', name: widgets.metadata.name },
    widgets,
  );
  const states = new Map<string, { live: any; isOver?: boolean; cancel?: () => void }>();
  const conditionOf = (name: string) => states.get(name)!.live.status?.conditions?.[0];
  const isIn = (name: string, state: HiddenNeed['state']) => {
    if (state === 'gone' || !states.has(name)) return state === 'gone' && !states.has(name);
    if (states.get(name)!.live.metadata.deletionTimestamp) return false;
    const { type, status } = conditionOf(name) ?? {};
    return state === 'exists' || kinds[name] === 'ConfigMap' || (type !== 'Failed' && status === 'True');
  };
  const needsOf = (name: string, step: string) => needs.filter(({ subject, to }) => subject === name && to === step);
  const can = (name: string, step: string) =>
    needsOf(name, step).every(({ targets, state }) => targets.some((target) => isIn(target, state)));
  const patch = async (name: string, change: any, subresource?: 'status') => {
    const type = (await cluster.resolve({
      kind: kinds[name],
      group: { ConfigMap: '', Job: 'batch', Widget: 'example.com' }[kinds[name]],
    }))!;
    const address = { type, namespace: ID.namespace, name };
    await cluster.patch(address, change, { manager: 'operator', subresource }).catch(() => {});
  };
  const report = (name: string, type: string) =>
    patch(name, { status: { conditions: [{ type, status: 'True' }] } }, 'status');

  function tend(name: string) {
    const state = states.get(name);
    if (!state) return;
    const isDeleting = !!state.live.metadata.deletionTimestamp;
    const mayStart = !state.isOver && kinds[name] !== 'ConfigMap' && (kinds[name] === 'Job' || can(name, 'ready'));
    if (!(isDeleting ? can(name, 'delete') : mayStart)) {
      state.cancel?.();
      state.cancel = undefined;
      return;
    }
    state.cancel ??= clock.after(delayOf(name), () => {
      Object.assign(state, { isOver: true, cancel: undefined });
      if (isDeleting) void patch(name, { metadata: { finalizers: null } });
      else void report(name, kinds[name] === 'Widget' ? 'Ready' : can(name, 'ready') ? 'Complete' : 'Failed');
    });
  }

  cluster.admit = ({ verb, address }) => {
    if (verb === 'apply' && !can(address.name, 'apply')) throw new ApiError(400, 'BadRequest', 'denied by a webhook');
  };
  cluster.onChange((event, live) => {
    const { name, deletionTimestamp } = live.metadata;
    if (kinds[name] !== live.kind) return;
    const state = states.get(name);
    if (event === 'DELETED' || (deletionTimestamp && !state?.live.metadata.deletionTimestamp)) {
      state?.cancel?.();
      states.delete(name);
    }
    if (event !== 'DELETED') states.set(name, Object.assign(states.get(name) ?? {}, { live }));
    if (event === 'ADDED' && (held.includes(name) || needsOf(name, 'delete').length > 0))
      void patch(name, { metadata: { finalizers: ['example.com/clean-up'] } });
    for (const each of [name, ...needs.filter(({ targets }) => targets.includes(name)).map(({ subject }) => subject)])
      tend(each);
  });
  const contents = () => [...cluster.objects()].map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
  const run = (manifests: any[], options = {}, through: any = cluster) => {
    const entries = objectsOf(asYaml(manifests), ID.namespace).map((each) => ({ object: each }));
    const input = { entries, rules: [], order: 'declared' as const };
    return experiment({ cluster: through, clock, rules: [] }, input, { id: ID, holder: 'test', ...options });
  };
  return { clock, cluster, contents, run };
}
