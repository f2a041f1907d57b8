import { compile, compileErrorOf } from '../../cel/expression.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { CompositionMetadata } from '../../revision/composition.ts';
import { digestOf } from '../../revision/digest.ts';
import { FINALIZER, isReadyAt, type Composition, type CompositionStatus, type ResourceCounts } from '../api/types.ts';

const FILTER_VARIABLES = ['self', 'composition'];

export function checkFilter(filter: string | undefined): void {
  const fault = filter === undefined ? undefined : compileErrorOf(filter, FILTER_VARIABLES);
  if (fault) throw new InputError(`--resource-filter: ${fault}`);
}

/**
 * The objects of each Composition that this process answers for: all, or those that a resource filter picks. Each
 * filter has a ledger, a finalizer and a status of its own.
 */
export class ResourceFilter {
  readonly #filter: string | undefined;
  readonly #name: string;

  constructor(filter: string | undefined) {
    this.#filter = filter;
    this.#name = filter === undefined ? '' : digestOf(filter).slice(0, 8);
  }

  get finalizer(): string {
    return this.withSuffix(FINALIZER);
  }

  /** Adds this filter's suffix to a name, so that no other filter uses it. */
  withSuffix(name: string): string {
    return this.#name ? `${name}.${this.#name}` : name;
  }

  stackOf({ metadata: { namespace, name } }: Composition): StackId {
    return { namespace, name: this.withSuffix(name) };
  }

  selects(object: KubeObject, composition: CompositionMetadata): boolean {
    if (this.#filter === undefined) return true;
    const metadata = { ...composition };
    const result = compile(this.#filter, FILTER_VARIABLES).evaluate({ self: object.body, composition: { metadata } });
    if ('value' in result && typeof result.value === 'boolean') return result.value;
    // Treating an error as false would prune the object.
    const why = 'error' in result ? result.error : 'it gives no boolean';
    throw new InputError(`The controller's --resource-filter fails on ${fullNameOf(object)}: ${why}`);
  }

  statusOf({ status }: Composition): CompositionStatus {
    return (this.#name ? status?.shards?.[this.#name] : status) ?? {};
  }

  /** Merges this filter's status into the whole status. The top level shows the first filter that is not ready. */
  wholeStatus({ metadata, status }: Composition, own: CompositionStatus): NonNullable<Composition['status']> {
    if (!this.#name) return own;
    const claims = (name: string): boolean => metadata.finalizers?.includes(`${FINALIZER}.${name}`) ?? false;
    const others = Object.entries(status?.shards ?? {}).filter(([name]) => claims(name));
    const shards = { ...Object.fromEntries(others), [this.#name]: own };
    const all = Object.keys(shards)
      .sort()
      .map((name) => shards[name]!);
    const sum = (field: keyof ResourceCounts): number =>
      all.reduce((total, each) => total + (each.resources?.[field] ?? 0), 0);
    const resources = {
      total: sum('total'),
      reconciled: sum('reconciled'),
      ready: sum('ready'),
      failed: sum('failed'),
    };
    return { ...(all.find((each) => !isReadyAt(metadata.generation, each)) ?? all[0]), resources, shards };
  }
}
