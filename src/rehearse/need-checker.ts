import { distinctBy, groupBy, pushTo } from '../model/collections.ts';
import type { Guard, Need, NeedCondition, NeededState } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import type { Needs } from '../needs/find-needs.ts';

export interface SimulatedState {
  isPresent: boolean;
  isDeleting: boolean;
  isAdmitted: boolean;
  isReady: boolean;
  /** The object has been ready at some time, even if it was deleted since. What it provided may still exist. */
  wasReady: boolean;
}

type Requirement = NeedCondition & { readonly survives?: boolean };

/** Finds an object's unmet needs. It does not know the order that the engine chose, so it can catch a wrong one. */
export class NeedChecker {
  readonly #needs: Map<string, Need[]>;
  readonly #guards: Map<string, Guard[]>;
  readonly #dependents = new Map<string, string[]>();
  readonly #stateOf: (key: string) => SimulatedState | undefined;
  readonly #virtual: ReadonlySet<KubeObject>;

  constructor(
    { needs, guards, effects }: Needs,
    stateOf: (key: string) => SimulatedState | undefined,
    virtual: ReadonlySet<KubeObject>,
  ) {
    const deleters = new Set(effects.filter(({ does }) => does === 'delete').map(({ actor }) => actor));
    // A hook's own commands are not run, so it does not wait for what it would delete itself.
    const waited = needs.filter(({ state, subject }) => !(state === 'gone' && deleters.has(subject)));
    // An approximate need is only a preferred order, with no finalizer to enforce it.
    const binding = waited.filter(({ doubt, approximate, reason }) => !doubt && !approximate && !reason.guess);
    const certain = [...guards].filter(({ doubt, reason }) => !doubt && !reason.guess);
    this.#needs = groupBy(binding, ({ subject }) => subject.key);
    this.#guards = groupBy(certain, ({ subject }) => subject.key);
    this.#stateOf = stateOf;
    this.#virtual = virtual;
    for (const { subject, targets } of binding)
      for (const { key } of targets) pushTo(this.#dependents, key, subject.key);
    for (const { subject, guard, backend } of certain) {
      for (const { key } of [guard, ...backend.targets]) pushTo(this.#dependents, key, subject.key);
    }
  }

  dependentsOf(key: string): readonly string[] {
    return this.#dependents.get(key) ?? [];
  }

  hasFinalizer(key: string): boolean {
    const isRelease = ({ blocks }: Guard): boolean => blocks === 'release';
    return !!(this.#needs.get(key)?.some(({ to }) => to === 'delete') || this.#guards.get(key)?.some(isRelease));
  }

  /** Returns why an object cannot take a step, if it cannot. The step `request` is the delete call itself. */
  unmetNeedOf(key: string, step: Need['to'] | 'request'): string | undefined {
    const need = this.#needs.get(key)?.find((candidate) => candidate.to === step && !this.#holds(candidate));
    if (need) return `it needs ${need.targets.slice(0, 3).map(nameOf).join(', ')}: ${need.reason.because}`;
    const blocks = step === 'request' ? 'delete' : step === 'delete' ? 'release' : step;
    const guards = this.#guards.get(key)?.filter((candidate) => candidate.blocks === blocks);
    const guard = guards?.find((one) => this.#isIn(one.guard, 'exists') && !this.#holds(one.backend));
    return guard && `${nameOf(guard.guard)} has no backend`;
  }

  #holds({ targets, count, state, survives }: Requirement): boolean {
    const distinct = distinctBy(targets, ({ key }) => key);
    const wasMetEarlier = (target: KubeObject): boolean =>
      survives === true && (state === 'gone' || (this.#stateOf(target.key)?.wasReady ?? false));
    const met = distinct.filter(
      (target) => this.#virtual.has(target) || this.#isIn(target, state) || wasMetEarlier(target),
    );
    return met.length >= Math.min(count, distinct.length);
  }

  #isIn({ key }: KubeObject, state: NeededState): boolean {
    const current = this.#stateOf(key);
    if (state === 'gone') return !current?.isPresent;
    if (!current?.isPresent || current.isDeleting) return false;
    return state === 'exists' || (state === 'admitted' ? current.isAdmitted : current.isReady);
  }
}
