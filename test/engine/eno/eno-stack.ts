import { expect } from 'vitest';
import { ApiError } from '../../../src/cluster/port.ts';
import { withWriteGuard } from '../../../src/controller-runtime/guarded-cluster.ts';
import { applyStack, deleteStack } from '../../../src/engine/operations.ts';
import { systemClock } from '../../../src/model/clock.ts';
import { entriesOfStack } from '../../../src/revision/entries-of-stack.ts';
import { cluster, eventually, freshNamespace } from '../../control-plane/live.ts';
import { objectsOf } from '../../manifests.ts';
import { LiveStack } from '../live-stack.ts';
import { asYaml } from '../objects.ts';

const HOUR = 3_600_000;
const RUN = { timeout: 60_000 };

/** A stack that is driven through the engine in this process, as the controller drives it. */
export class EnoStack extends LiveStack {
  readonly events = [];
  /** Stands in for an account that may not delete ConfigMaps. */
  refusesDeletes = false;
  readonly #longTimers = new Set<() => void>();
  readonly #site = {
    clock: {
      ...systemClock,
      after: (milliseconds: number, callback: () => void) => {
        if (milliseconds < HOUR * 0.9) return systemClock.after(milliseconds, callback);
        this.#longTimers.add(callback);
        return () => void this.#longTimers.delete(callback);
      },
    },
    rules: [],
    cluster: withWriteGuard(cluster, (verb, { type }) => {
      if (this.refusesDeletes && verb === 'delete' && type.kind === 'ConfigMap')
        throw new ApiError(403, 'Forbidden', 'no');
    }),
  };

  static override async create(): Promise<EnoStack> {
    return new EnoStack(await freshNamespace('eno'));
  }

  /** `composition` is the Composition's labels and annotations. */
  converge(manifests: unknown[], { composition, adopt, ...options } = {}) {
    const { name, namespace } = this;
    const objects = objectsOf(asYaml(manifests), namespace);
    const entries = entriesOfStack({ name, namespace, deployer: 'tideway', objects, children: [] }, false);
    const metadata = composition && { name, namespace, labels: {}, annotations: {}, ...composition };
    const desired = { entries, rules: [], order: 'declared' as const, composition: metadata };
    const request = { id: { name, namespace }, desired, adopt, allowEmpty: true };
    return applyStack(this.#site, request, { ...RUN, onEvent: (event) => this.events.push(event), ...options });
  }

  /** Lets the run time out once it waits for an object. */
  async timeOut(manifests: unknown[]) {
    const outcome = this.converge(manifests, { timeout: HOUR });
    await eventually(() => expect(this.events.map(({ type }) => type)).toContain('waiting'));
    for (const expire of this.#longTimers) expire();
    return outcome;
  }

  /** Fails the test unless the stack becomes ready. */
  async reach(manifests: unknown[], options?) {
    const outcome = await this.converge(manifests, options);
    if (outcome.result !== 'ready') throw new Error(`The run ended as ${outcome.result}: ${outcome.message}`);
    return outcome;
  }

  async tearDown(options = {}) {
    return (await deleteStack(this.#site, { name: this.name, namespace: this.namespace }, { ...RUN, ...options }))!;
  }

  async data(name: string) {
    return (await this.get('ConfigMap', name))?.data;
  }

  /** The writes that a step causes. */
  async writesOf(step: () => Promise<unknown>): Promise<string[]> {
    const { length } = await this.writes();
    await step();
    return (await this.writes()).slice(length).filter((write) => !write.includes('/marker-'));
  }
}
