import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { BUILT_IN_TYPES } from '../../src/kube/built-in-types.ts';
import type { seeded } from '../seeded.ts';
import type { Weather } from './process.ts';
import { NAMES, type Item } from './revisions.ts';

export const markOf = (live: any) => live?.metadata.annotations?.['tideway.dev/stack'];
export const isOurs = (live: any) => markOf(live) !== undefined;
export const isWorkObject = ({ kind }: any) => kind === 'ConfigMap' || kind === 'Job';
const isComplete = (live: any) => live.status?.conditions?.[0].type === 'Complete';

export function isReadyAs(item: Item, live: any): boolean {
  if (live?.metadata.labels?.version !== item.version) return false;
  return item.kind === 'Job' ? isComplete(live) : !item.isSlow || live.data.seen === item.version;
}

/** A cluster with everything in it that is not Tideway: slow controllers, finalizers, and other people. */
export class World {
  readonly clock = new VirtualClock();
  readonly cluster = new EmbeddedCluster(this.clock);
  readonly weather: Weather = { faults: 0 };
  readonly #history = new Map<string, any[]>();

  constructor(private readonly random: ReturnType<typeof seeded>) {
    this.cluster.onChange((event, live) => {
      if (event === 'DELETED' || !(isWorkObject(live) || live.kind === 'Pod')) return;
      this.#history.set(live.metadata.uid, [...(this.#history.get(live.metadata.uid) ?? []), live]);
      if (isOurs(live) || live.metadata.finalizers?.includes('example.com/hold')) this.#tend(event, live);
    });
  }

  objects(): any[] {
    return [...this.cluster.objects()].filter(isWorkObject);
  }

  find(name: string): any {
    return this.objects().find(({ metadata }) => metadata.name === name);
  }

  olderStateOf(live: any): any {
    const states = this.#history.get(live.metadata.uid);
    return states && structuredClone(this.random.pick(states));
  }

  /** Someone deletes one of the objects, and may put one of their own in its place. */
  async meddle(name = this.random.pick(NAMES)): Promise<void> {
    const address = addressOf('ConfigMap', name);
    await this.cluster.delete(address);
    if (this.random.chance(50))
      await this.cluster.create(address, { data: { whose: 'theirs' } }, { manager: 'other' }).catch(() => {});
  }

  async removeOthersObjects(): Promise<void> {
    for (const live of this.objects())
      if (!isOurs(live)) await this.cluster.delete(addressOf(live.kind, live.metadata.name));
  }

  #tend(event: string, live: any): void {
    const { name, uid, deletionTimestamp, finalizers } = live.metadata;
    const address = addressOf(live.kind, name);
    const later = (act: (now: any) => Promise<unknown>) =>
      this.clock.after(this.random.between(0, 1200), () => {
        const now = this.find(name);
        if (now?.metadata.uid === uid) void act(now);
      });
    const patch = (body: any, subresource?: 'status') =>
      this.cluster.patch(address, body, { manager: 'world', subresource });

    if (deletionTimestamp) {
      if (finalizers?.includes('example.com/hold')) later(() => patch({ metadata: { finalizers: null } }));
    } else if (live.kind === 'Job') {
      if (event === 'ADDED')
        later(() => patch({ status: { conditions: [{ type: 'Complete', status: 'True' }] } }, 'status'));
      else if (isComplete(live) && this.random.chance(30)) later(() => this.cluster.delete(address));
    } else if (event === 'ADDED' && this.random.chance(30)) {
      void patch({ metadata: { finalizers: ['example.com/hold'] } });
    } else if (live.data.seen !== live.data.version) {
      later((now) => patch({ data: { seen: now.data.version } }));
    }
  }
}

export function addressOf(kind: string, name: string) {
  return { type: { ...BUILT_IN_TYPES.find((type) => type.kind === kind)!, verbs: [] }, namespace: 'default', name };
}
