// Explains the loss of an object that changes owner or role, and says how to avoid it.
import { DEPLOYERS } from '../../deployers/index.ts';
import { ownershipOf } from '../../deployers/plan-phase.ts';
import { CRD } from '../../kube/crd.ts';
import { HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { distinct } from '../../model/collections.ts';
import { orderReason } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { nameOfStack, stacksByObject, type Declaration, type Move } from '../../model/stack.ts';
import { linkOf, sentenceAbout, type Link } from '../../prove/describe-waits.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import type { FindingKind, Loss, SymptomGroup } from '../phases/symptoms.ts';
import { positionsOf, unorderedLinks } from './deploy-steps.ts';

const IRREPARABLE = 'This is the worst that an update can do: no retry or rollback brings that back.';
const CONTENTS = new Map([
  ['Namespace', 'everything in it'],
  [CRD, 'every object of its kind, in all namespaces'],
  [CLAIM, 'the data on its volume'],
  ['PersistentVolume', 'its data'],
  ['StatefulSet.apps', 'its claims and their data'],
]);

/** Says what goes with a pruned object, if that is data. */
export function warningOfData(object: KubeObject): string | undefined {
  const isData = ['Namespace', CRD, CLAIM].includes(object.type);
  return isData ? `${nameOf(object)} is lost with ${CONTENTS.get(object.type)}. ${IRREPARABLE}` : undefined;
}

export function outcomeOfLoss({ code }: Loss, kind: FindingKind): string {
  const [verb, what] = code === 'data-loss' ? ['destroy', 'data'] : ['delete', 'an object that has only moved'];
  return `${kind === 'deadlock' ? `${verb}s` : `${kind === 'race' ? 'can' : 'may'} ${verb}`} ${what}`;
}

export function chainOfLoss(analysis: PhaseAnalysis, loss: Loss): Link[] {
  const { code, move, deleting, rival, guess } = loss;
  const { from, to } = move.within ?? move;
  const { object } = move.to;
  const about = (subject: KubeObject, predicate: string, because: string, objects: KubeObject[]): Link => {
    const reason = { ...orderReason(DEPLOYERS[from.stack.deployer].title, because), objects };
    return linkOf({ step: 'deleting', object: subject }, sentenceAbout(subject, predicate), reason);
  };

  const deletion = positionsOf(analysis, deleting);
  const owners = [from, to].flatMap(({ stack }) => stack.owner ?? []);
  const first = loss.isByRole
    ? about(object, roleChangeOf(move), deletion[0]?.reason.because ?? '', [])
    : about(
        to.object,
        `moves from ${nameOfStack(from.stack)} to ${nameOfStack(to.stack)}`,
        ownershipOf(from.stack)?.deletes ?? '',
        owners,
      );
  const steps = unorderedLinks(analysis, rival ? positionsOf(analysis, rival.write) : [], deletion);
  const users = usersOf(analysis, object);
  const usedBy =
    users.length > 0
      ? `It ${object.type === 'Namespace' || object.type === CRD ? 'holds' : 'is used by'} ${namesOf(users, 3)}. `
      : '';
  const last =
    code === 'data-loss'
      ? about(
          object,
          `is lost with ${CONTENTS.get(object.type) ?? 'what it installs'}`,
          `${usedBy}${guess ? '' : IRREPARABLE}`.trim(),
          users,
        )
      : about(
          object,
          `stays missing${rival ? ' if it is deleted last' : ''}`,
          `${usedBy}Nothing applies it again before the next change.`,
          users,
        );
  // The copies that stand for the earlier manifests would name each object twice.
  const current = (one: KubeObject): KubeObject =>
    [move, move.within].find((each) => each?.from.object === one)?.to.object ?? one;
  return [first, ...steps.map((link) => ({ ...link, objects: link.objects.map(current) })), last];
}

function roleOf({ object, stack }: Declaration): string | undefined {
  return ownershipOf(stack)?.roleOf(object);
}

function roleChangeOf({ from, to }: Move): string {
  if (from === to) return 'exists already, and is now declared as a hook';
  if (roleOf(to) === 'crds/') return 'moves from the templates to crds/';
  return roleOf(from) === 'hook' ? 'becomes a hook that an update runs' : 'becomes a hook';
}

function usersOf({ plan }: PhaseAnalysis, object: KubeObject): KubeObject[] {
  const { needs } = plan.input.knowledge;
  return distinct(
    needs.filter(({ to, targets }) => to !== 'delete' && targets.includes(object)).map(({ subject }) => subject),
  );
}

export function adviceOnLoss(cause: SymptomGroup, { code, move, isByRole }: Loss): string {
  const { from, to } = move.within ?? move;
  const objects = distinct(cause.flatMap(({ loss }) => (loss ? (loss.move.within ?? loss.move).to.object : [])));
  const [names, it] = [namesOf(objects), objects.length > 1 ? 'them' : 'it'];
  const protection = ownershipOf(from.stack)?.protection(from);
  const inTwoSteps = `first deploy ${protection} on ${names} in ${nameOfStack(from.stack)}, and move ${it} in a later change`;
  if (isByRole && roleOf(to) === 'crds/')
    return `first deploy ${protection} on ${names} in the templates, and move ${it} to crds/, with that annotation, in a later change.`;
  if (from === to) return `leave ${names} out, and create ${it} before the first install.`;
  if (isByRole)
    return `leave ${names} as in the earlier revision. If a hook needs ${it} sooner, install ${it} first, in a release or stack of its own.`;
  if (!protection)
    return `first set spec.syncPolicy.applicationsSync: create-update on ${nameOfStack(from.stack)}, and move ${names} in a later change.`;

  const [former, heir] = [from.stack.owner, to.stack.owner];
  const canBeOrdered =
    cause[0].fault.kind === 'race' &&
    !move.within &&
    former?.type === heir?.type &&
    [KUSTOMIZATION, HELM_RELEASE].includes(former?.type ?? '');
  if (!canBeOrdered) return `${inTwoSteps}.`;
  // Data is safe if the new owner marks it first. Anything else must be deleted before it is made again.
  const [waiting, awaited] = code === 'data-loss' ? [former!, heir!] : [heir!, former!];
  return `${inTwoSteps}. Or first have ${nameOf(waiting)} depend on ${awaited.name}, with dependsOn.`;
}

export function adviceOnConflict(cause: SymptomGroup): string {
  const [{ analysis, needer }] = cause;
  const stack = stacksByObject(analysis.root).get(needer)!;
  return `${ownershipOf(stack)!.adoption!(namesOf(distinct(cause.map((symptom) => symptom.needer))), stack)}.`;
}
