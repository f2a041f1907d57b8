// What an update takes away from the objects that stay, even if the update itself finishes.
import { holdingOf, reasonOfLoss, reasonWithContent } from '../../graph/conditions.ts';
import { isPreexisting } from '../../graph/lifecycle.ts';
import { awaitReopening } from '../../model/graph.ts';
import type { Need } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { workloadOf } from '../../model/workload.ts';
import { NeedsBuilder } from '../../needs/builder/needs-builder.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import { podReferences } from '../../needs/kubernetes/pod-references.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { PhaseAnalysis } from './analysis.ts';
import { isFault, symptomOf, type Symptom } from './symptoms.ts';

/**
 * Reports every prune of an object that a remaining object needs. Such an update can finish, and the harm shows only
 * when a pod next starts.
 */
export function withPrunedNeeds(analysis: PhaseAnalysis, rules: readonly Rule[], symptoms: Symptom[]): Symptom[] {
  const { plan } = analysis;
  // An object that has become a hook may run once more before it goes.
  const isPruned = (object: KubeObject): boolean =>
    plan.lifecyclesOf(object).length > 0 &&
    !plan.survivorOf(object) &&
    (plan.input.installed?.has(object.key) || plan.lifecyclesOf(object).every(({ removal, hook }) => removal && !hook));
  if (!plan.input.objects.some(isPruned)) return symptoms;

  const { provisions } = new NeedsBuilder(
    plan.input.objects.filter((object) => !isPruned(object)),
    { rules },
  );
  // A pruned Secret comes back if a SealedSecret or a Certificate now provides it.
  const isReplaced = (object: KubeObject): boolean =>
    provisions.ofObject(object, object.type, object.name, object.home).length > 0;
  const recoded = symptoms.flatMap((symptom): Symptom[] => {
    const { needer, needed, fault } = symptom;
    const losesNeed = isFault(symptom) && fault.waits[0]!.gate.window && !isPruned(needer) && needed.some(isPruned);
    if (!losesNeed) return [symptom];
    return needed.some(isReplaced) ? [] : [{ ...symptom, code: 'pruned-while-needed' }];
  });
  const known = new Set(recoded.filter(isFault).map(({ signature }) => signature));
  // The update's own needs ignore the objects being pruned, so they are found again with those included.
  const lasting = findNeeds(plan.input.objects, { rules }).needs.filter(isLasting);
  const others = lasting.flatMap(({ subject, targets, to, reason }): Symptom[] => {
    const lifecycle = plan.lifecyclesOf(subject).find(({ object, hook }) => object === subject && !hook);
    if (!lifecycle || isPreexisting(lifecycle) || !targets.every(isPruned) || targets.some(isReplaced)) return [];
    const event = (to === 'apply' ? undefined : lifecycle.ready) ?? lifecycle.applied;
    const window = { event, closedBy: plan.lifecyclesOf(targets[0]!).at(-1)!.removal!.deleting, unless: [], reason };
    const symptom = symptomOf(analysis, { kind: 'race', waits: [{ gate: awaitReopening(window) }] })!;
    return known.has(symptom.signature) ? [] : [{ ...symptom, code: 'pruned-while-needed' }];
  });
  return [...recoded, ...others];
}

/** Reports every write that drops something, such as a key, that a remaining object will need again. */
export function withDroppedContent(analysis: PhaseAnalysis, symptoms: Symptom[]): Symptom[] {
  const { plan } = analysis;
  const found = plan.input.knowledge.needs.flatMap((need): Symptom | [] => {
    const { subject, targets, content, to } = need;
    if (!content || !(isLasting(need) || (need.lasting && to === 'ready'))) return [];
    const lifecycle = plan.lifecyclesOf(subject).find(({ object, hook }) => object === subject && !hook);
    const survivors = targets.flatMap((target) => plan.survivorOf(target) ?? []);
    if (!lifecycle || isPreexisting(lifecycle) || survivors.some((one) => holdingOf(plan, one, content).has)) return [];
    const dropping = survivors.find((one) => holdingOf(plan, one, content).had);
    if (!dropping) return [];
    const event = (to === 'apply' ? undefined : lifecycle.ready) ?? lifecycle.applied;
    const reason = reasonOfLoss(plan, reasonWithContent(need.reason, need), dropping.applied);
    const window = { event, closedBy: dropping.applied, unless: [], reason };
    return symptomOf(analysis, { kind: 'race', waits: [{ gate: awaitReopening(window) }] })!;
  });
  const known = new Set(symptoms.filter(isFault).map(({ signature }) => signature));
  return [...symptoms, ...found.filter(({ signature }) => !known.has(signature))];
}

function isLasting({ subject, targets: [target], to, state, survives, doubt, role }: Need): boolean {
  if (to === 'delete' || state === 'gone' || survives || role === 'status') return false;
  const workload = workloadOf(subject);
  if (workload?.runs === 'task') return false;
  if (!doubt) return true;
  // A CronJob holds nothing up now, but its next run does need what its pods name.
  if (workload?.runs !== 'scheduled') return false;
  if (target!.type === 'ServiceAccount') return true;
  return podReferences(workload).some(
    ({ type, name, optional }) => !optional && type === target!.type && name === target!.name,
  );
}
