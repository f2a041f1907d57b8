import { isCustom } from '../../kube/group-kind.ts';
import { isPatch } from '../../model/eno/patch.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Knowledge } from '../../needs/find-needs.ts';
import { BUILT_IN_RULES } from '../../readiness/built-in-kinds.ts';
import { expressionsOf } from '../../readiness/policy.ts';

/** Returns a test for objects that are ready once they exist, so that only their metadata needs reading. */
export function isInstantUnder(knowledge: Knowledge): (object: KubeObject) => boolean {
  return (object) => {
    const { readyWhen, failedWhen } = expressionsOf(object, knowledge.rulesAbout.get(object) ?? []);
    if (readyWhen.length + failedWhen.length > 0) return false;
    if (isPatch(object)) return true;
    // A claim that waits for its first consumer will not bind if this run starts no pod for it.
    if (knowledge.idleClaims.has(object)) return true;
    return !(isCustom(object) || object.type === 'Pod' || BUILT_IN_RULES.has(object.type));
  };
}
