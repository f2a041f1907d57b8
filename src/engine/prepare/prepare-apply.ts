import type { Operation } from '../../deployers/contract/deployer.ts';
import { isWritten, stagesOf } from '../../deployers/tideway/hook-annotations.ts';
import { isPreexisting } from '../../graph/lifecycle.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { shareTexts } from '../../kube/shared-texts.ts';
import type { Advise } from '../../model/advice.ts';
import { groupBy } from '../../model/collections.ts';
import { mustBeWritten } from '../../model/eno/annotations.ts';
import { valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { problemAt, throwIfAny, type Problem } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { Needs } from '../../needs/find-needs.ts';
import { droppedValueWarnings, haveSameReleases, withUnreadReleases } from '../../revision/chart-releases.ts';
import { compositionProblems } from '../../revision/composition.ts';
import type { DeletionPermissions } from '../../revision/deletion-policy.ts';
import { declaredIn, isUnrendered, ownerOf, tombstonesIn, type Entry } from '../../revision/entry.ts';
import { nextRevisionOf, type RevisionContents } from '../../revision/next-revision.ts';
import { continuing, objectsOfReleases } from '../../revision/releases.ts';
import { digestOfDesired, type Desired, type Revision } from '../../revision/revision.ts';
import { writePolicyOf } from '../../revision/source-policies.ts';
import type { EntryState } from '../../revision/state.ts';
import type { UnappliedValue } from '../../revision/unapplied-value.ts';
import { entryProblems } from '../../revision/validate.ts';
import { planAdoption } from '../adopt/adoption.ts';
import { importedLedger, type ImportedRelease } from '../adopt/imported-release.ts';
import { OwnershipChecker, type AdoptPolicy } from '../adopt/ownership-checker.ts';
import { clusterFor } from '../clients/clients.ts';
import type { Requests } from '../clients/requests.ts';
import { scopeResolver } from '../clients/resolve-scopes.ts';
import type { Ledger } from '../ledger/read-ledger.ts';
import { withDeletionWarnings } from './deletion-warnings.ts';
import { ignoredEditWarnings } from './ignored-edits.ts';
import { withEnoAnnotations } from './eno-overrides.ts';
import { outOfReach, unrenderedProblems } from './late-releases.ts';
import { danglingOwnerProblems, missingNamespaces } from './missing-prerequisites.ts';
import { deletedFirstByPatches, deletionProblems, planDeletions } from './planned-deletions.ts';
import {
  Deadlocked,
  initialStates,
  loopsOf,
  overruledWarnings,
  type Cure,
  type PreparedRun,
  type Shortcuts,
  type Warning,
} from './prepared-run.ts';
import {
  buildRunGraph,
  needsOfRevision,
  readObjectsOf,
  storageClassesFor,
  type RunGraph,
  type RunGraphInput,
} from './run-graph.ts';
import { formerManifestsOf, updateWarnings } from './update-warnings.ts';

export interface ApplyRequest
  extends DeletionPermissions, Shortcuts, Pick<PreparedRun, 'generated' | 'referencedSecrets'> {
  /** Makes a new revision, with its hooks, even if nothing has changed. */
  readonly rerunHooks?: boolean;
  /** The fields to which a chart gives a new value in each render. */
  readonly varying?: readonly Pick<UnappliedValue, 'object' | 'path'>[];
  readonly adopt?: AdoptPolicy;
  readonly allowEmpty?: boolean;
  readonly id: StackId;
  readonly desired: Desired;
  /** For a rollback: the revision that `desired` was taken from. */
  readonly repeats?: number;
  readonly predecessor?: ImportedRelease;
  /** Returns a reason to keep an object that is no longer desired, if there is one. */
  readonly spares?: (object: KubeObject) => string | undefined;
  /**
   * Renders a release at its turn, when `crds` are established. It gives nothing if that changes nothing, and otherwise
   * the stack with all such renders so far.
   */
  readonly atTurn?: (
    owner: KubeObject,
    crds: readonly KubeObject[],
    signal: AbortSignal,
  ) => Promise<Rerendering | undefined>;
  /** Why each release that is not rendered failed, by key. It is an error if nothing comes before that release. */
  readonly unrendered?: ReadonlyMap<string, Problem>;
  /** The keys of the releases that are not selected. */
  readonly unselected?: ReadonlySet<string>;
  /** The run as it was approved, if this request takes over from it at a release's turn. */
  readonly approved?: PreparedRun;
}

export type Rerendering = Pick<ApplyRequest, 'desired' | 'generated' | 'varying' | 'referencedSecrets'>;

/** Reads the cluster and prepares a run. It throws an `InputError` or `Deadlocked` if the run must not start. */
export async function prepareApply(
  requests: Requests,
  request: ApplyRequest,
  stored: Ledger | undefined,
): Promise<PreparedRun> {
  const { id, predecessor, wait, skipHooks = false } = request;
  const ledger = stored ?? (predecessor && importedLedger(id, predecessor, requests.clients.clock.now()));
  throwIfAny(compositionProblems(request.desired.composition));
  throwIfAny(destinationProblems(requests, [request.desired, ledger?.revision]));
  const rescope = await scopeResolver(requests, [...request.desired.entries, ...(ledger?.revision.entries ?? [])]);
  const whole = withUnreadReleases(request.desired, ledger?.revision);
  const desired = { ...whole, entries: whole.entries.map(rescope) };
  // A rollback is meant to have other values.
  const formerReleases = request.repeats === undefined ? ledger?.revision.releases : undefined;
  const former = ledger && { ...ledger.revision, entries: ledger.revision.entries.map(rescope), states: ledger.states };
  const { states, ...revision } = await withEnoAnnotations(
    requests,
    revisionFor(request, desired, ledger, former),
    false,
  );

  const { rules } = requests.clients;
  const classes = await storageClassesFor(requests, revision);
  const knowledge = needsOfRevision(revision, rules, classes);
  throwIfAny([
    ...emptyInputProblems(request, requests.advise),
    ...entryProblems(desired.entries),
    ...knowledge.problems,
  ]);
  const found = await readObjectsOf(requests, revision, knowledge);
  for (const { object } of former?.entries ?? []) shareTexts(found.get(object.key), object.body);
  const adoption = predecessor && (await planAdoption(requests, id, predecessor, revision, found));

  const { operation } = revision;
  const graphInput = { id, contents: revision, knowledge, found };
  const leftAlone = objectsOfReleases(revision.entries, request.unselected);
  const keptByCheck = outOfReach(graphInput, leftAlone, request.approved);
  const deletions = await planDeletions(requests, {
    ...graphInput,
    keptByCheck,
    operation,
    states,
    permissions: request,
  });
  const replaced =
    operation !== 'install' && (request.approved || former?.number !== revision.number) ? former : undefined;
  const chosen = { ...graphInput, wait, skipsHook: () => skipHooks, keptByCheck: deletions.keptByCheck };
  const layoutFrom = (manifests?: RunGraphInput['former']): RunGraph => {
    const compared = manifests && {
      former: manifests,
      knowledge: needsOfRevision(revision, rules, classes, manifests),
    };
    return buildRunGraph({ ...chosen, ...compared }, operation);
  };
  // The order minds what the old revision lacks. If no order can, that is a warning and not a refusal.
  const mindful = replaced && layoutFrom(formerManifestsOf(replaced));
  const layout = mindful?.deadlocks.length === 0 ? mindful : layoutFrom();
  if (layout.deadlocks.length > 0) throw new Deadlocked(layout, curesOf(chosen, operation));
  const { generated, referencedSecrets } = request;
  const prepared = {
    ...{ id, operation, ledger, revision, found, layout, deletions, adoption, generated, referencedSecrets },
    ...{
      wait,
      skipHooks,
      leftAlone,
      rendersAtTurn: request.atTurn !== undefined,
      isMidRun: request.approved !== undefined,
    },
    states: initialStates(revision, withGeneratedFields(revision, states, request), layout),
    warnings: [
      ...droppedValueWarnings(formerReleases, desired.releases).map((message) => ({ message })),
      ...overruledWarnings(layout),
      ...(skipHooks ? skippedHookWarnings(revision) : []),
      ...stillNeeded(revision, knowledge),
      ...(replaced ? updateWarnings(id, [replaced, desired], rules, found) : []),
      ...ignoredEditWarnings(desired, found),
      ...teardownWarnings(graphInput),
    ],
  };
  throwIfAny(unrenderedProblems(prepared, request.unrendered));
  throwIfAny([...(await writeProblems(requests, request, prepared)), ...deletionProblems(deletions)]);
  return withDeletionWarnings(requests, prepared);
}

function revisionFor(
  { repeats, spares, approved, rerunHooks }: ApplyRequest,
  desired: Desired,
  ledger: Ledger | undefined,
  former: (Revision & RevisionContents) | undefined,
): Revision & RevisionContents {
  const digest = digestOfDesired(desired);
  const isForced = rerunHooks && !approved;
  if (former?.digest === digest && !ledger!.head.deleting && !isForced) {
    // The input has more accurate line numbers than the ledger.
    const entries = former.entries.map((entry, index) => {
      const merged = { ...entry, ...desired.entries[index], run: entry.run };
      const { operation } = entry.release ?? {};
      return operation && merged.release ? { ...merged, release: { ...merged.release, operation } } : merged;
    });
    const rules = [...former.rules.filter(({ source }) => source), ...desired.rules];
    const { releases, secretTexts } = haveSameReleases(former.releases, desired.releases) ? former : desired;
    return { ...former, entries, rules, releases, secretTexts };
  }
  const isInstalled = ledger?.head.installed && !ledger.head.deleting;
  const operation = !isInstalled ? 'install' : repeats === undefined ? 'upgrade' : 'rollback';
  const fresh = nextRevisionOf(former, desired);
  const how = { isForced, isRollback: repeats !== undefined, isMidRun: approved !== undefined };
  const next = former && !ledger!.head.deleting ? continuing(former, fresh, how) : fresh;
  // One run makes one revision, however often it is recorded.
  const amends = approved && former?.number !== approved.ledger?.revision.number;
  const entries = next.entries.map((entry) =>
    entry.tombstone && spares ? { ...entry, held: entry.held ?? spares(entry.object) } : entry,
  );
  return { ...next, entries, number: (former?.number ?? 0) + (amends ? 0 : 1), digest, operation };
}

function curesOf(input: RunGraphInput, operation: Operation): Cure[] {
  const trials: [Cure, RunGraphInput][] = [
    ['order-needs', { ...input, contents: { ...input.contents, order: 'needs' } }],
    ['no-wait', { ...input, wait: false }],
  ];
  return trials.filter(([, trial]) => buildRunGraph(trial, operation).deadlocks.length === 0).map(([cure]) => cure);
}

function skippedHookWarnings({ entries, operation }: Revision): Warning[] {
  const hooks = declaredIn(entries).filter((object) => stagesOf(object, operation).some((stage) => stage !== 'fail'));
  return hooks.length > 0 ? [{ message: `These hooks are left out: ${namesOf(hooks, 20)}.` }] : [];
}

function emptyInputProblems({ desired, allowEmpty }: ApplyRequest, advise: Advise): Problem[] {
  const counts = (entry: Entry): boolean =>
    entry.virtual
      ? isUnrendered(entry) || valueAt(entry.object.body, 'spec', 'suspend') === true
      : isWritten(entry.object);
  if (allowEmpty || desired.entries.some(counts)) return [];
  return [{ message: `The input has no objects. ${advise({ code: 'allow-empty' })}` }];
}

export function destinationProblems(requests: Requests, all: readonly (Desired | undefined)[]): Problem[] {
  const objects = all.flatMap((contents) => contents?.entries ?? []).filter(({ virtual }) => !virtual);
  return [...new Set(objects.map(({ object }) => object.cluster))]
    .filter((name) => !clusterFor(requests.clients, name))
    .map((name) => ({
      message: `Objects go to ${name}. ${requests.advise({ code: 'destination', cluster: name })}`,
    }));
}

async function writeProblems(requests: Requests, request: ApplyRequest, prepared: PreparedRun): Promise<Problem[]> {
  const { revision, layout, found } = prepared;
  const ownership = new OwnershipChecker(requests, prepared, request.adopt ?? false);
  const isExempt = (entry: Entry): boolean => {
    const policy = writePolicyOf(entry, ownerOf(entry, revision.entries), found.get(entry.object.key)?.metadata);
    return entry.virtual === true || !!prepared.leftAlone?.has(entry.object) || policy !== 'apply';
  };
  const exempt = new Set(revision.entries.filter(isExempt).map(({ object }) => object));
  const written = new Set(
    layout.plan.lifecycles.filter((lifecycle) => !isPreexisting(lifecycle)).map(({ object }) => object),
  );
  const isDeletedFirst = deletedFirstByPatches(revision);
  const faultOf = async (object: KubeObject): Promise<string | undefined> => {
    // No CRD or operator can bring a version of one of Kubernetes' own kinds.
    const isNative = !isCustom(object) || !object.group.includes('.');
    if (isNative && !(await requests.addressOf(object, 'own'))) {
      return `the cluster does not serve ${object.kind} in ${object.group || 'core'}/${object.version}`;
    }
    const live = found.get(object.key);
    const objection = live && (await ownership.objectionTo(object, live));
    return objection && `${fullNameOf(object)} ${objection}`;
  };
  const objects = [...written].filter(
    (object) => !exempt.has(object) && mustBeWritten(object) && !isDeletedFirst(object),
  );
  const faults = await Promise.all(objects.map(faultOf));
  const refused = faults.flatMap((fault, index) => (fault ? problemAt(objects[index]!.origin, fault) : []));
  const others = await Promise.all([
    missingNamespaces(requests, prepared, objects),
    danglingOwnerProblems(requests, objects),
  ]);
  return [...refused, ...others.flat()];
}

function stillNeeded({ entries }: Revision, { needs }: Needs): Warning[] {
  const leaving = tombstonesIn(entries);
  if (leaving.size === 0) return [];
  const messages = needs
    .filter(({ subject, state, doubt }) => !leaving.has(subject) && state !== 'gone' && !doubt)
    .filter(({ targets }) => targets.every((target) => leaving.has(target)))
    .map(({ subject, targets }) => `${nameOf(targets[0]!)} has left the input, but ${nameOf(subject)} still needs it.`);
  return [...new Set(messages)].map((message) => ({ message }));
}

/** Warns now if the revision's teardown would deadlock. That takes a need that affects deletion. */
function teardownWarnings(graphInput: RunGraphInput): Warning[] {
  const { needs, guards } = graphInput.knowledge;
  const [guard] = guards;
  if (!guard && !needs.some(({ to, state }) => to === 'delete' || state === 'gone')) return [];
  const loops = loopsOf(buildRunGraph({ ...graphInput, found: undefined }, 'delete'));
  return loops.map((chain) => ({ message: 'This revision can be installed, but its teardown cannot finish.', chain }));
}

/** The ledger notes which values are generated, since `status` renders no chart and must not take them for drift. */
function withGeneratedFields(
  { entries }: Revision,
  states: readonly EntryState[],
  { varying = [] }: ApplyRequest,
): EntryState[] {
  const fieldsByKey = groupBy(varying, ({ object }) => object.key);
  return states.map((state, index) => {
    const generated = fieldsByKey.get(entries[index]!.object.key)?.map(({ path }) => path);
    return generated ? { ...state, generated } : state;
  });
}
