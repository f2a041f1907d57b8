// What to do about a finding for which no edit is suggested.
import { hasHealthCheck } from '../../deployers/argocd/health.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { distinct } from '../../model/collections.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { stacksByObject, type Stack } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { adviceOnConflict, adviceOnLoss, warningOfData } from '../findings/losses.ts';
import type { Checker } from '../phases/checker.ts';
import { contestedIn } from '../phases/guesses.ts';
import { isFault, type Symptom, type SymptomGroup } from '../phases/symptoms.ts';

export function adviceWithoutEdit(cause: SymptomGroup, checker: Checker): string | undefined {
  const [symptom] = cause;
  if (symptom.loss) return adviceOnLoss(cause, symptom.loss);
  const bystanders = distinct(
    cause.flatMap(({ needer }) => (checker.options.snapshot?.recordOf(needer) ? needer : [])),
  );
  if (bystanders.length > 0) return adviceOnBystanders(bystanders, symptom);
  if (symptom.code === 'ownership-conflict') return adviceOnConflict(cause);
  if (symptom.code === 'pruned-while-needed') return adviceOnPrune(symptom, checker.root);
  return !isFault(symptom) || symptom.code === 'dropped-while-needed' ? adviceOn(symptom) : undefined;
}

function adviceOnBystanders(bystanders: readonly KubeObject[], { needed }: Symptom): string {
  const [them, operator] = [namesOf(bystanders), namesOf(needed)];
  return `delete ${them} while ${operator} is still there, by hand or in a hook that runs before the deletion, or keep ${operator}.`;
}

function adviceOnPrune(symptom: Symptom, root: Stack): string {
  const { needed } = symptom;
  const declared = needed.filter((object) => stacksByObject(root).has(object));
  if (declared.length > 0)
    return `make ${namesOf(declared)} an ordinary object. If a hook needs the like sooner, give that copy a new name.`;
  return [adviceOn(symptom), ...needed.slice(0, 1).flatMap((object) => warningOfData(object) ?? [])].join(' ');
}

/** Returns general advice, for when no edit is suggested. */
export function adviceOn({ code, needer, needed, fault, analysis }: Symptom): string {
  const [one, other] = [nameOf(needer), needed.length > 0 ? namesOf(distinct(needed)) : 'what it needs'];
  const content = reasonOf(fault.waits[0]!).content?.name;
  const contested = contestedIn(fault);
  if (contested && code !== 'needs-retry') return contested.advice;
  const isUnawaited = (object: KubeObject): boolean =>
    object.type === APPLICATION && !hasHealthCheck(analysis.plan.input.settings.argocd, object);
  if (code === 'early-write' && needed.some(isUnawaited))
    return `put ${other} in an earlier wave, and give Applications a health check in argocd-cm, so that waves wait for them.`;
  switch (code) {
    case 'needs-retry':
      return `to pass at the first attempt, have the deployer wait for what ${one} needs before it sends it.`;
    case 'retry-blocked':
      return `put ${one} in an earlier wave than what needs it, and after ${other}.`;
    case 'possible-finalizer':
      return `say whether ${needer.kind} gets a finalizer, with \`finalizer\` in a rule, or delete it before ${other}.`;
    case 'order-yielded':
      return `nothing needs doing: Tideway keeps ${other} until ${one} no longer needs it.`;
    case 'pruned-while-needed':
      return `keep ${other} in this revision, or change ${one} so that it no longer needs it.`;
    case 'dropped-while-needed':
      return `keep ${content} in ${other} for this revision, or change ${one} so that it no longer needs it.`;
    case 'missing-content':
      return `give ${other} ${content} before this update, or change ${one} so that it does not need it yet.`;
    case 'hook-exists':
      return `add before-hook-creation to the delete policy of ${one}, or give it a new name.`;
    case 'never-ready':
      return `let ${one} become ready, or have the deployer not wait for it.`;
    case 'left-unready':
      return `let ${one} start without ${other}, or have it start first.`;
    case 'never-deleted':
      return `have ${other} deleted too, or keep ${one}.`;
    case 'never-applied':
      return `have ${other} applied before ${one} runs.`;
    case 'order-cycle':
      return 'drop one of the stated orders in the loop.';
    default:
      if (fault.waits.length > 1 && fault.waits.every((wait) => reasonOf(wait).kind !== 'order')) {
        return 'these objects need each other, so no order serves. Drop one of the needs, or make it optional.';
      }
      if (analysis.phase === 'teardown' && !fault.waits[0]!.gate.window)
        return `have ${other} dealt with before ${one} waits for it.`;
      return fault.waits[0]!.gate.window && code !== 'webhook-unavailable' && code !== 'traffic-denied'
        ? `keep ${other} until ${one} no longer needs it.`
        : `have what ${one} needs come up before it, in an earlier step or stack.`;
  }
}
