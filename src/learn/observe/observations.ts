import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { pluralOfKind } from '../../model/phrases.ts';
import type { Rule, RuleSpec } from '../../needs/rules/rule.ts';

/** Collects what a cluster shows. */
export class Observations {
  readonly rules: RuleSpec[] = [];
  /** What was seen, and is too little for a rule. */
  readonly undecided: string[] = [];
  readonly contradictions: string[] = [];

  /** `rest` continues a sentence whose subject is the rule. */
  contradict({ name, source, guess }: Rule, rest: string): void {
    if (!guess) this.contradictions.push(`${source === 'shipped' ? 'The shipped' : 'Your'} rule ${name} ${rest}`);
  }
}

/** Such as "all 3 Widgets", "1 of 3 Widgets" or "Widget shop/main". */
export function seenOn(some: readonly KubeObject[], all: readonly KubeObject[]): string {
  if (all.length === 1) return fullNameOf(all[0]!);
  const kinds = pluralOfKind(all[0]!.kind);
  if (some.length < all.length) return `${some.length} of ${all.length} ${kinds}`;
  return all.length === 2 ? `both ${kinds}` : `all ${all.length} ${kinds}`;
}
