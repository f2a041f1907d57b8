import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { Requests } from '../../src/engine/clients/requests.ts';
import { readLedger } from '../../src/engine/ledger/read-ledger.ts';
import { applyStack, deleteStack, type OperationOptions } from '../../src/engine/operations.ts';
import type { ApplyRequest } from '../../src/engine/prepare/prepare-apply.ts';
import type { RunEvent } from '../../src/engine/walk/run-events.ts';
import { BUILT_IN_TYPES } from '../../src/kube/built-in-types.ts';
import { sleep } from '../../src/model/clock.ts';
import type { Desired } from '../../src/revision/revision.ts';
import { configOf, objectsOf } from '../manifests.ts';
import { asYaml } from './objects.ts';

export const ID = { namespace: 'default', name: 'app' };

export function desiredOf(objects: readonly unknown[], rules = '', order: Desired['order'] = 'declared'): Desired {
  return { entries: objectsOf(asYaml(objects)).map((object) => ({ object })), rules: configOf(rules).rules, order };
}

/** The engine on an embedded cluster, in virtual time. Nothing becomes ready there unless a test makes it so. */
export class Rig {
  readonly clock = new VirtualClock();
  readonly cluster = new EmbeddedCluster(this.clock);
  readonly site = { cluster: this.cluster, clock: this.clock, rules: [] };
  readonly events: RunEvent[] = [];

  apply(source: unknown[] | Desired, options: OperationOptions & Partial<ApplyRequest> = {}) {
    const desired = Array.isArray(source) ? desiredOf(source) : source;
    return this.clock.run(applyStack(this.site, { id: ID, desired, ...options }, this.#options(options)));
  }

  delete(options: OperationOptions = {}) {
    return this.clock.run(deleteStack(this.site, ID, this.#options(options)));
  }

  ledger() {
    return this.clock.run(readLedger(new Requests(this.site), ID));
  }

  /** What has happened, as `type name`, and forgets it. */
  log(...types: RunEvent['type'][]): string[] {
    return this.events
      .splice(0)
      .filter(({ type }) => types.includes(type))
      .map(({ type, object }) => `${type} ${object?.name}`);
  }

  names(kind: string): string[] {
    return [...this.cluster.objects()].filter((live) => live.kind === kind).map(({ metadata }) => metadata.name);
  }

  address(kind: string, name: string, namespace = 'default') {
    return { type: { ...BUILT_IN_TYPES.find((type) => type.kind === kind)!, verbs: [] }, namespace, name };
  }

  patch(kind: string, name: string, patch: any) {
    return this.cluster.patch(this.address(kind, name), patch, { manager: 'test' });
  }

  later(milliseconds: number, act: () => unknown): void {
    void sleep(this.clock, milliseconds).then(act);
  }

  #options(options: OperationOptions): OperationOptions {
    return { holder: 'test', timeout: 60_000, onEvent: (event) => this.events.push(event), ...options };
  }
}
