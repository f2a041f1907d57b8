import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import type { HelmRelease } from '../../engine/adopt/helm-release.ts';
import { importRunningObjects, joinImports } from '../../engine/adopt/imported-release.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { Head } from '../../engine/ledger/format.ts';
import { readHeadOf, readLedger, type Ledger } from '../../engine/ledger/read-ledger.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import type { Shortcuts } from '../../engine/prepare/prepared-run.ts';
import { isHelmfileRelease } from '../../kube/helmfile-release.ts';
import { killingProgramsOn } from '../../load/programs/run-program.ts';
import { loadWarnings, type LoadMessages } from '../../load/result/result.ts';
import { notesOf } from '../../model/chart-release.ts';
import type { JsonObject } from '../../model/json.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { declaredIn } from '../../revision/entry.ts';
import { PasswordHasher } from '../../revision/generated/password-hashes.ts';
import { digestOfDesired, type Desired } from '../../revision/revision.ts';
import { withSecretTexts } from '../../revision/secret-texts.ts';
import {
  keepGeneratedValues,
  keepInstallChecksums,
  type KeepOptions,
  type Rendering,
  type RenderingWithLiveValues,
} from './generated-values.ts';
import type { OrderChoice } from './helm-order.ts';
import { encryptedEntryProblems, loadDesired } from './load-desired.ts';
import { importRelease, releaseToAdopt } from './predecessor.ts';
import { ChildReleases } from './child-releases.ts';
import { reuseWarnings, valuesToReuse } from './reused-values.ts';
import { SourceLookups } from './source-lookups.ts';
import { hasChart, SourceRenderer, type ReleaseState, type RenderSource } from './source-renderer.ts';

export interface RequestOptions extends Shortcuts, Pick<ApplyRequest, 'rerunHooks'> {
  readonly order: OrderChoice;
  readonly adopt?: boolean;
  /** A chart among the paths starts from the values of the last revision. */
  readonly reuseValues?: boolean;
  readonly allowEmpty?: boolean;
  /** The stack's name was worked out from a helmfile. */
  readonly isNameDerived?: boolean;
  readonly allowDelete?: readonly string[];
  /** The Secrets and ConfigMaps whose generated values are to be made anew. */
  readonly rotate?: readonly string[];
  /** Ends the requests and the programs of the render, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
  /** Reads the stack's ledger, for a caller that does not trust every one. */
  readonly ledger?: () => Promise<Ledger | undefined>;
  /** Secrets from which the caller took values. They are masked like those that the render reads. */
  readonly secrets?: readonly JsonObject[];
  /** Changes the render before it is recorded, as a controller's resource filter does. */
  readonly finish?: (desired: Desired) => Desired;
}

export interface RenderedRequest {
  readonly request: ApplyRequest;
  readonly notes?: string;
  readonly messages: LoadMessages;
  /** One for each unread source, for values that a takeover reuses, and for each generated value that is renewed without `rotate` or may be stale. */
  readonly warnings: readonly string[];
}

/**
 * The one way from a source to a request, for the CLI, the library and the controller. It renders against the cluster
 * as it is, keeps generated values, and finds what ran there before the stack did. It writes nothing.
 */
export async function requestFromSource(
  clients: Clients,
  id: StackId,
  source: RenderSource,
  options: RequestOptions,
): Promise<RenderedRequest> {
  const { signal } = options;
  const requests = new Requests(clients, { signal });
  const cluster = new SourceLookups(requests, id, [...(options.secrets ?? [])]);
  const work = (): Promise<RenderedRequest> =>
    buildRequest(requests, cluster, id, source, options).catch((error) => {
      if (!(error instanceof InputError) || cluster.secrets.length === 0) throw error;
      throw new InputError(error.problems.map((problem) => ({ ...problem, message: cluster.mask(problem.message) })));
    });
  if (!signal) return work();
  // The signal's reason replaces the error of a program that it killed.
  return killingProgramsOn(signal, work).finally(() => signal.throwIfAborted());
}

async function buildRequest(
  requests: Requests,
  cluster: SourceLookups,
  id: StackId,
  source: RenderSource,
  options: RequestOptions,
): Promise<RenderedRequest> {
  const { order, adopt = false, allowEmpty, allowDelete, rotate = [], finish = (desired) => desired } = options;
  const { wait, skipHooks, rerunHooks } = options;
  let stored: Promise<Ledger | undefined> | undefined;
  const ledger = (): Promise<Ledger | undefined> => (stored ??= options.ledger?.() ?? readLedger(requests, id));
  const [head, release] = await Promise.all([
    options.ledger || source.follow ? ledger().then((whole) => whole?.head) : readHeadOf(requests, id),
    adopt ? releaseToAdopt(requests, { namespace: source.namespace, name: source.release ?? id.name }) : undefined,
  ]).catch(async (error) => {
    // Faults in the files come first, whatever the state of the cluster.
    await loadDesired(source, order).catch((fault) => {
      if (fault instanceof InputError && fault.problems.some(({ file }) => file)) throw fault;
    });
    throw error;
  });

  const reuses = options.reuseValues || adopt;
  const reused = reuses ? valuesToReuse(id, head && (await ledger()), release, options) : undefined;
  const [{ follow }, { signal }] = [source, options];
  const children = new ChildReleases({
    id,
    requests,
    cluster,
    ledger,
    follow,
    order,
    adopt,
    rotate,
    signal,
    isLedgerWhole: !options.finish,
  });
  const renderer = new SourceRenderer(
    { ...source, reused },
    order,
    cluster,
    follow ? await ledger() : undefined,
    children,
  );
  let state = releaseStateOf(head, release);
  let first = await renderer.render(state);
  throwIfAny(encryptedEntryProblems(first.desired.entries));
  const ofReuse = reuseWarnings(id, first.desired.releases, options);
  const isChart = hasChart(first.desired);
  const hasHooks = first.desired.entries.some(({ object }) => isHook(object));
  const own = release
    ? await importRelease(requests, first.desired, release)
    : !head && (adopt || isChart || hasHooks)
      ? await importRunningObjects(requests, id, first.desired, adopt)
      : undefined;
  if (isChart && own && !release) first = await renderer.render((state = { upgrade: true, revision: 2 }));

  const latest = head && !head.deleting ? head.revisions.at(-1) : undefined;
  const isRecorded = ({ desired }: Rendering): boolean =>
    !!latest && !rerunHooks && digestOfDesired(finish(desired)) === latest.digest;
  const keeping: KeepOptions = {
    requests,
    rotate: children.otherRotations,
    hasher: new PasswordHasher(signal),
    async recorded() {
      const whole = latest && (await ledger());
      return whole && declaredIn(whole.revision.entries);
    },
  };
  let settled: RenderingWithLiveValues = { ...first, generated: [], warnings: [] };
  if (keeping.rotate.length > 0 || (isChart && !isRecorded(first))) {
    settled = latest
      ? await nextRevision(first, renderer, state, keeping, isRecorded)
      : await keepGeneratedValues(first, renderer.at(state), keeping);
  }
  const { generated, varying, warnings } = settled;
  const { releases } = settled.desired;
  const desired = withSecretTexts({ ...finish(settled.desired), releases }, cluster.secrets);
  if (options.isNameDerived) requireOwnStack(await ledger(), { id, desired, allowEmpty });
  const predecessor = joinImports(own, await children.imports(desired));
  const fromCluster = { predecessor, generated, varying, referencedSecrets: cluster.secrets };
  return {
    request: await children.completed({
      id,
      desired,
      ...fromCluster,
      adopt,
      allowEmpty,
      allowDelete,
      wait,
      skipHooks,
      rerunHooks,
    }),
    notes: notesOf(releases),
    messages: first.messages,
    warnings: [...loadWarnings(first.messages), ...first.passedOver, ...ofReuse, ...warnings, ...children.warnings],
  };
}

/** A stack is first rendered as the revision that it is at: if that changes nothing, there is no next one. */
function releaseStateOf(head: Head | undefined, release: HelmRelease | undefined): ReleaseState {
  if (!head) return { upgrade: release?.wasDeployed ?? false, revision: release ? 2 : 1 };
  const { number } = head.revisions.at(-1)!;
  return head.deleting ? { upgrade: false, revision: number + 1 } : { upgrade: !!head.installed, revision: number };
}

/** `present` was rendered as the recorded revision, and differs from it: by its generated values, or by a change. */
async function nextRevision(
  present: Rendering,
  renderer: SourceRenderer,
  state: ReleaseState,
  options: KeepOptions,
  isRecorded: (rendering: Rendering) => boolean,
): Promise<RenderingWithLiveValues> {
  const next = { ...state, revision: state.revision + 1 };
  const fresh = await renderer.render(next);
  if (options.rotate.length === 0) {
    const isSteady = digestOfDesired(fresh.desired) === digestOfDesired(present.desired);
    if (isSteady) return keepInstallChecksums({ ...fresh, generated: [], warnings: [] }, renderer.at(next), options);
    const unchanged = await keepGeneratedValues(present, renderer.at(state), options);
    if (isRecorded(unchanged)) return unchanged;
  }
  return keepGeneratedValues(fresh, renderer.at(next), options);
}

/** Two folders may have one name, and one helmfile must not prune the other's releases for that. */
function requireOwnStack(ledger: Ledger | undefined, { id, desired, allowEmpty }: ApplyRequest): void {
  const recorded = declaredIn(ledger?.revision.entries ?? []);
  const keys = new Set(
    desired.entries
      .map(({ object }) => object)
      .filter(isHelmfileRelease)
      .map(({ key }) => key),
  );
  if (recorded.length === 0 || (allowEmpty && keys.size === 0) || recorded.some(({ key }) => keys.has(key))) return;
  throw new InputError(
    `Stack ${id.name} in namespace ${id.namespace} has none of this helmfile's releases, and may be another's. ` +
      `Give a name: a new one, or ${id.name} to replace what it has.`,
  );
}
