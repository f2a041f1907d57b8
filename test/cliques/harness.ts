// One namespace on the live control plane, in which the test plays scheduler and kubelet.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, expect } from 'vitest';
import { follow } from '../../src/cluster/follow.ts';
import { hasStatus } from '../../src/cluster/port.ts';
import { knownType } from '../../src/controller-runtime/resource-types.ts';
import { systemClock } from '../../src/model/clock.ts';
import { cluster, eventually, freshName, freshNamespace, plane } from '../control-plane/live.ts';
import { install, kubectl } from '../controller-runtime/install-controller.ts';

const VERSIONS = {
  Pod: 'v1',
  Service: 'v1',
  Event: 'v1',
  ResourceQuota: 'v1',
  HorizontalPodAutoscaler: 'autoscaling/v2',
};
const typeOf = (kind: string, group: string, apiVersion?: string) =>
  knownType(apiVersion ?? VERSIONS[kind] ?? `${group}/v1alpha1`, kind);

export const isReady = (pod): boolean =>
  pod.status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True') ?? false;
export const isOpen = (pod): boolean => pod.metadata.annotations?.['tideway.dev/start'] === 'open';
export const isGated = (pod): boolean => (pod.spec.schedulingGates ?? []).length > 0;
export const conditionOf = (object, type: string) => object.status?.conditions?.find((c) => c.type === type);
/** The hostname without `p-0-`, such as `x-1-c-2`. */
export const idOf = (pod): string => pod.spec.hostname.replace(/^p-0-/, '');

export const until = <T>(step: () => T | Promise<T>) => eventually(step);

/** Installs a controller that serves only the sets of one test file. */
export async function cliqueHarness(group: 'tideway.dev' | 'grove.io' = 'tideway.dev') {
  const shard = freshName('cliques');
  const [flags, manager] = group === 'grove.io' ? [['--serve-grove'], 'grove-operator'] : [[], 'tideway'];
  const installation = await install(plane.kubeconfig, shard, [`--selector=shard=${shard}`, ...flags]);
  const ended = new AbortController();
  const stages: TestNamespace[] = [];
  const pods = { type: typeOf('Pod', group), labels: { 'app.kubernetes.io/managed-by': manager } };
  const onChange = (event, pod) =>
    stages.find(({ namespace }) => namespace === pod.metadata.namespace)?.hear(event, pod);
  void follow(cluster, pods, { onList() {}, onChange, onError() {} }, { clock: systemClock, signal: ended.signal });
  afterAll(async () => {
    ended.abort();
    // With no controller left, nothing would clear the finalizers, and later tests would meet these sets.
    for (const set of (await cluster.list({ type: typeOf('PodCliqueSet', group), labels: { shard } })).items) {
      const address = {
        type: typeOf('PodCliqueSet', group),
        namespace: set.metadata.namespace!,
        name: set.metadata.name,
      };
      await cluster.delete(address, { propagation: 'Orphan' });
      await cluster.patch(address, { metadata: { finalizers: null } }).catch(() => {});
    }
    // Grove's kinds have the same names as ours, which later tests would find ambiguous.
    const groves = installation.objects.filter(({ spec }) => spec?.group?.endsWith('grove.io'));
    const names = groves.map(({ metadata }) => metadata.name);
    if (names.length > 0) await kubectl(plane.kubeconfig, ['delete', 'crd', ...names]);
  });
  async function stage(set?: object) {
    const made = new TestNamespace(await freshNamespace('cliques'), shard, group);
    stages.push(made);
    if (set) await made.apply(set);
    return made;
  }
  return { ...installation, stage };
}

export class TestNamespace {
  /** Every change to a pod, in the server's order. */
  readonly history: { event: string; pod: any }[] = [];
  onChange?: () => void;
  #writes: Promise<unknown> = Promise.resolve();
  readonly #pods = new Map<string, any>();
  #runs: (pod) => boolean = () => false;
  readonly #started = new Set<string>();

  constructor(
    readonly namespace: string,
    readonly shard: string,
    readonly group = 'tideway.dev',
  ) {}

  hear(event: string, pod): void {
    this.history.push({ event, pod });
    this.#pods.set(pod.metadata.uid, pod);
    if (event === 'DELETED') this.#pods.delete(pod.metadata.uid);
    else this.#runIfDue(pod);
    this.onChange?.();
  }

  /** From now on, such pods become Ready as soon as no gate of either kind holds them. */
  run(which: (pod) => boolean = () => true): void {
    this.#runs = which;
    for (const pod of this.#pods.values()) this.#runIfDue(pod);
  }

  #runIfDue(pod): void {
    const waits = pod.metadata.annotations?.['tideway.dev/start'] === 'waiting';
    if (isGated(pod) || !this.#runs(pod)) return;
    const step = `${pod.metadata.uid} ${waits}`;
    if (this.#started.has(step) || isReady(pod)) return;
    this.#started.add(step);
    // One after the other, since each replaces the list of conditions.
    const write = () => this.setStatus(pod, waits ? SCHEDULED : READY);
    this.#writes = this.#writes.then(write).catch((error) => {
      if (!hasStatus(error, 0, 404)) throw error;
    });
  }

  address(kind: string, name: string, apiVersion?: string) {
    return { type: typeOf(kind, this.group, apiVersion), namespace: this.namespace, name };
  }

  apply(object): Promise<any> {
    const metadata = { ...object.metadata, labels: { shard: this.shard, ...object.metadata.labels } };
    const address = this.address(object.kind, metadata.name, object.apiVersion);
    return cluster.apply(address, { ...object, metadata }, { manager: 'test', force: true });
  }

  get(kind: string, name = 'p'): Promise<any> {
    return cluster.get(this.address(kind, name));
  }

  async list(kind: string, apiVersion?: string): Promise<any[]> {
    return (await cluster.list({ type: typeOf(kind, this.group, apiVersion), namespace: this.namespace })).items;
  }

  async names(kind: string): Promise<string[]> {
    return (await this.list(kind)).map(({ metadata }) => metadata.name);
  }

  patch(kind: string, name: string, patch) {
    return cluster.patch(this.address(kind, name), patch, { manager: 'test' });
  }

  scale(kind: string, name: string, replicas: number) {
    return cluster.patch(this.address(kind, name), { spec: { replicas } }, { subresource: 'scale', manager: 'test' });
  }

  delete(kind: string, name = 'p', options?) {
    return cluster.delete(this.address(kind, name), options);
  }

  /** The pods that are not terminating, whose ids match. */
  pods(ids: RegExp = /^/): any[] {
    const pods = [...this.#pods.values()].filter((pod) => !pod.metadata.deletionTimestamp && ids.test(idOf(pod)));
    return pods.sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  }

  ids(which: (pod) => boolean = () => true): string[] {
    return this.pods().filter(which).map(idOf);
  }

  uids(ids?: RegExp): string[] {
    return this.pods(ids).map(({ metadata }) => metadata.uid);
  }

  pod(id: string) {
    return until(() => this.pods(new RegExp(`^${id}$`))[0] ?? Promise.reject(new Error(`There is no pod ${id}`)));
  }

  hasPods(count: number) {
    return until(() => expect(this.ids()).toHaveLength(count));
  }

  setStatus(pod, status: object) {
    return cluster.patch(
      this.address('Pod', pod.metadata.name),
      { status },
      { subresource: 'status', manager: 'test' },
    );
  }

  async set(status: object, ...ids: string[]): Promise<void> {
    for (const id of ids) await this.setStatus(await this.pod(id), status);
  }

  ready(...ids: string[]) {
    return this.set(READY, ...ids);
  }

  /** Keeps pods terminating, once they are deleted, until the returned function is called. */
  async hold(...ids: string[]) {
    const names = await Promise.all(ids.map(async (id) => (await this.pod(id)).metadata.name));
    const setTo = (finalizers) =>
      Promise.all(names.map((name) => this.patch('Pod', name, { metadata: { finalizers } })));
    await setTo(['example.com/hold']);
    return () => setTo(null);
  }

  async kill(...ids: string[]): Promise<void> {
    for (const pod of await Promise.all(ids.map((id) => this.pod(id)))) {
      await this.delete('Pod', pod.metadata.name);
      await until(() => expect(this.uids()).not.toContain(pod.metadata.uid));
    }
  }

  /** Waits until the controller's status shows that it has seen the pods as they are, and then a little longer. */
  async settled(): Promise<void> {
    await until(async () => {
      const [cliques, pods] = await Promise.all([this.list('PodClique'), this.list('Pod')]);
      for (const { metadata, status } of cliques.filter(
        ({ metadata }) => !metadata.annotations['tideway.dev/stopping'],
      )) {
        const own = pods.filter(
          (pod) => pod.metadata.ownerReferences?.[0].uid === metadata.uid && !pod.metadata.deletionTimestamp,
        );
        expect(status).toMatchObject({ replicas: own.length, readyReplicas: own.filter(isReady).length });
      }
    });
    await sleep(300);
  }

  /** Expects exactly these pods to be released, and no other after them. */
  async opens(...ids: string[]): Promise<void> {
    await until(() => expect(this.ids(isOpen)).toEqual(expect.arrayContaining(ids)));
    await this.settled();
    expect(this.ids(isOpen)).toEqual(ids.toSorted());
  }

  /** Waits for the Ready condition of the present spec. */
  reports(expected: object, name = 'p'): Promise<any> {
    return until(async () => {
      const set = await this.get('PodCliqueSet', name);
      expect(conditionOf(set, 'Ready')).toMatchObject({ ...expected, observedGeneration: set.metadata.generation });
      return set;
    });
  }

  /** Runs every pod, until the set and all of them are Ready. */
  async up(count: number): Promise<void> {
    this.run();
    await until(() => expect(this.ids(isReady)).toHaveLength(count));
    await this.reports({ status: 'True' });
    await this.settled();
  }

  /** The ids of the pods that were deleted, in that order. */
  deletions(): string[] {
    const going = this.history.filter(({ event, pod }) => event === 'DELETED' || pod.metadata.deletionTimestamp);
    return [...new Map(going.map(({ pod }) => [pod.metadata.uid, idOf(pod)])).values()];
  }

  /** The Ready pods after each change. */
  readyOverTime(): { event: string; pod: any; ready: string[] }[] {
    const ready = new Map<string, string>();
    return this.history.map(({ event, pod }) => {
      if (event !== 'DELETED' && isReady(pod) && !pod.metadata.deletionTimestamp)
        ready.set(pod.metadata.uid, idOf(pod));
      else ready.delete(pod.metadata.uid);
      return { event, pod, ready: [...ready.values()] };
    });
  }
}

const PLACED = { type: 'PodScheduled', status: 'True' };
export const SCHEDULED = { phase: 'Pending', conditions: [PLACED] };
const READY = { phase: 'Running', conditions: [PLACED, { type: 'Ready', status: 'True' }] };
export const UNREADY = { phase: 'Running', conditions: [PLACED, { type: 'Ready', status: 'False' }] };
export const CANNOT_PULL = {
  ...SCHEDULED,
  containerStatuses: [
    {
      name: 'main',
      image: 'app:1',
      imageID: '',
      ready: false,
      restartCount: 0,
      state: { waiting: { reason: 'ImagePullBackOff' } },
    },
  ],
};
