// The objects that an update deletes although both revisions declare them, because they change owner or role.
import { DEPLOYERS } from '../../deployers/index.ts';
import { ownershipOf } from '../../deployers/plan-phase.ts';
import { DATA_TYPES } from '../../deployers/tideway/annotations.ts';
import { isPreexisting } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { APPLICATION, HELM_RELEASE } from '../../kube/gitops-types.ts';
import { deletesClaims } from '../../kube/stateful-set.ts';
import { isRetained } from '../../kube/volumes.ts';
import { distinctBy } from '../../model/collections.ts';
import { awaitReopening, orderReason, type EventId, type Guess } from '../../model/graph.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { declarationsIn, isSameStack, type Move } from '../../model/stack.ts';
import { cascades } from '../../needs/rules/installers.ts';
import { canHappenWithout, Precedence } from '../../prove/precedence.ts';
import { reach } from '../../prove/progress.ts';
import type { PhaseAnalysis } from './analysis.ts';
import { signatureOf, type Loss, type Symptom } from './symptoms.ts';

export function lostObjects(analysis: PhaseAnalysis): Symptom[] {
  const { plan, network } = analysis;
  if (!plan.input.installed) return [];
  const moved = [...(plan.input.moves?.values() ?? [])].flat().flatMap((move) => lossByMove(plan, move) ?? []);
  const losses = [...moved, ...lossesByRole(analysis)];
  if (losses.length === 0) return [];

  const precedence = new Precedence(reach(network));
  const raced = losses.filter(({ rival }) => rival);
  const deletedFirst = precedence.possible(raced, ({ rival }) => canHappenWithout(rival!.deleting, [rival!.write]));
  const writtenFirst = precedence.possible(raced, ({ rival }) => canHappenWithout(rival!.write, [rival!.deleting]));
  const symptoms = losses.flatMap((loss) => {
    const [harmful, harmless] = loss.code === 'data-loss' ? [deletedFirst, writtenFirst] : [writtenFirst, deletedFirst];
    if (loss.rival && !harmful.has(loss)) return [];
    return symptomOfLoss(analysis, loss, harmless.has(loss) ? 'race' : 'deadlock');
  });
  return distinctBy(symptoms, ({ needer }) => needer.key);
}

/** Whether deleting the object loses what no manifest can bring back. */
function holdsData({ type, body }: KubeObject): boolean {
  if (type === 'PersistentVolume') return !isRetained(body);
  return DATA_TYPES.includes(type) || deletesClaims(body, 'whenDeleted');
}

function lossByMove(plan: Plan, move: Move): Loss | undefined {
  const { from, to, within } = move;
  const deleting = deletionOf(plan, move);
  if (deleting === undefined || ownershipOf(from.stack)?.runsOnUpdate(from.object)) return undefined;
  // What an Application or a release holds is safe if that owner itself is.
  const decisive = within ?? move;
  const write = plan
    .lifecyclesOf(decisive.to.object)
    .find((lifecycle) => !isPreexisting(lifecycle) && !plan.notUpdated.has(lifecycle.object))?.applied;
  const isSpared = write !== undefined && ownershipOf(decisive.from.stack)?.spares(decisive.from, decisive.to);
  const rival = write === undefined ? undefined : { write, deleting: deletionOf(plan, decisive) ?? deleting };

  const guess = guessAboutUnread(move);
  if (holdsData(from.object) || guess)
    return { code: 'data-loss', move, deleting, guess, rival: isSpared ? rival : undefined };
  // Anything else may be deleted and made again. It is lost only if the deletion comes last.
  const heir = ownershipOf(to.stack);
  if (within || isSpared || heir?.restores(to.stack) || heir?.roleOf(to.object) === 'hook') return undefined;
  return { code: 'lost-in-move', move, deleting, rival };
}

function deletionOf(plan: Plan, { from }: Move): EventId | undefined {
  return plan.existing(from.object)?.removal?.deleting;
}

function guessAboutUnread({ from: { object }, to }: Move): Guess | undefined {
  const uninstalls = object.type === HELM_RELEASE || (object.type === APPLICATION && cascades(object));
  if (!uninstalls || to.stack.children.some(({ owner }) => owner === to.object)) return undefined;
  return {
    claim: `What ${nameOf(object)} installs was not read, and may include a claim, a Namespace or a CRD.`,
    settle: 'Have it read with `tideway fetch`.',
  };
}

/** Finds the data that is deleted because its object has become a hook, or has moved to crds/. */
function lossesByRole({ plan, root }: PhaseAnalysis): Loss[] {
  return declarationsIn(root).flatMap((to): Loss | [] => {
    const earlier = plan.input.installed?.get(to.object.key) ?? [];
    const from =
      earlier.find(({ stack }) => isSameStack(stack, to.stack)) ?? (plan.isForeign(to.object) ? to : earlier[0]);
    const ownership = ownershipOf(to.stack);
    if (!from || !holdsData(from.object) || !ownership || ownership.roleOf(to.object) === 'ordinary') return [];
    // What each update has always replaced holds nothing that was meant to last.
    if (earlier.some(({ object, stack }) => ownershipOf(stack)?.runsOnUpdate(object))) return [];
    const { removal } = plan.lifecyclesOf(to.object).find((lifecycle) => lifecycle.removal) ?? {};
    // What the revision no longer declares stands in `removed` with its earlier manifest.
    if (!removal || earlier.some(({ object }) => object === to.object)) return [];
    return { code: 'data-loss', move: { from, to }, deleting: removal.deleting, isByRole: true };
  });
}

function symptomOfLoss(analysis: PhaseAnalysis, loss: Loss, verdict: 'race' | 'deadlock'): Symptom {
  const { code, move, deleting, rival, guess } = loss;
  const { from, to } = move.within ?? move;
  const reason = orderReason(DEPLOYERS[from.stack.deployer].title, ownershipOf(from.stack)?.deletes ?? '');
  const window = { event: rival?.write ?? deleting, closedBy: deleting, unless: [], reason };
  return {
    kind: guess ? 'unproven' : verdict,
    code,
    analysis,
    fault: { kind: verdict, waits: [{ gate: awaitReopening(window) }] },
    needer: move.to.object,
    // All that one owner gives up has one cause.
    needed: from.stack.owner && !isSameStack(from.stack, to.stack) ? [from.stack.owner] : [],
    signature: `${signatureOf('update', move.to.object, undefined)} is lost`,
    guess,
    loss,
  };
}
