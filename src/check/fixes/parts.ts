// The part of a large input that a finding concerns, on which edits are cheap to try.
import { groupBy, pushTo } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { objectsIn, stacksByObject, type Stack } from '../../model/stack.ts';
import { Checker } from '../phases/checker.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import type { SymptomGroup } from '../phases/symptoms.ts';

/** A namespace with more objects than this is too large to count as a whole. */
const LARGEST_NAMESPACE = 200;

/** Cuts parts from the tree of one phase. */
export class Parts {
  readonly #whole: Checker;
  readonly #needed = new Map<string, KubeObject[]>();
  readonly #needers = new Map<string, KubeObject[]>();
  readonly #byNamespace: Map<string, KubeObject[]>;

  constructor(whole: Checker, { plan }: PhaseAnalysis) {
    this.#whole = whole;
    this.#byNamespace = groupBy(objectsIn([whole.root]), ({ namespace }) => namespace);
    for (const { subject, targets } of plan.input.knowledge.needs) {
      for (const target of targets) {
        pushTo(this.#needed, subject.key, target);
        pushTo(this.#needers, target.key, subject);
      }
    }
  }

  /** Returns a checker of the finding's objects, their namespaces, what needs them, and all that those need. */
  around(cause: SymptomGroup): Checker {
    const { root, options } = this.#whole;
    const named = cause.flatMap(({ needer, needed, fault }) => [
      needer,
      ...needed,
      ...fault.waits.flatMap(({ gate }) => gate.reason.objects ?? []),
    ]);
    const members = new Set(named);
    for (const { key, namespace } of new Set(named)) {
      const beside = this.#byNamespace.get(namespace) ?? [];
      for (const object of beside.length > LARGEST_NAMESPACE ? [] : beside) members.add(object);
      for (const object of this.#needers.get(key) ?? []) members.add(object);
    }
    for (const object of members) {
      for (const target of this.#needed.get(object.key) ?? []) members.add(target);
      members.add(stacksByObject(root).get(object)?.owner ?? object);
    }
    const keys = new Set([...members].map(({ key }) => key));
    const cut = (stack: Stack): Stack => ({
      ...stack,
      objects: stack.objects.filter(({ key }) => keys.has(key)),
      children: stack.children.filter(({ owner }) => keys.has(owner!.key)).map(cut),
    });
    return new Checker(cut(root), { ...options, before: options.before && cut(options.before) });
  }
}
