import { importRunningObjects, type ImportedRelease } from '../../engine/adopt/imported-release.ts';
import type { HelmRelease } from '../../engine/adopt/helm-release.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { ApplyRequest, Rerendering } from '../../engine/prepare/prepare-apply.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import type { ChartInputs, LiveOptions, ReadRelease, ReleaseContent } from '../../load/config/load-options.ts';
import { killingProgramsOn } from '../../load/programs/run-program.ts';
import { InvalidSource, LoadMessages } from '../../load/result/result.ts';
import { cached } from '../../model/collections.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { messageOf, problemAt, throwIfAny, type Problem } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { asksCluster } from '../../revision/entry.ts';
import { isConfig } from '../../revision/generated/fields.ts';
import { PasswordHasher } from '../../revision/generated/password-hashes.ts';
import type { ReleaseRecord } from '../../revision/release-record.ts';
import { areSameObjects } from '../../revision/releases.ts';
import type { Desired } from '../../revision/revision.ts';
import { withSecretTexts } from '../../revision/secret-texts.ts';
import type { OrderChoice } from './helm-order.ts';
import { encryptedEntryProblems } from './load-desired.ts';
import { importRelease, releaseToAdopt } from './predecessor.ts';
import type { SourceLookups } from './source-lookups.ts';
import { lookupsAtTurn } from './turn-lookups.ts';
import {
  formerUnderHelm,
  INSTALL,
  isUnchanged,
  recordedReleases,
  releaseKeyOf,
  stepAfter,
  type FormerRelease,
  type RecordedRelease,
} from './former-release.ts';
import { ReleaseRenderer, type RenderedRelease, type RenderOptions } from './release-renderer.ts';
import { withMembers } from './replace-release.ts';

interface ChildReleaseOptions {
  readonly id: StackId;
  readonly requests: Requests;
  readonly cluster: SourceLookups;
  readonly ledger: () => Promise<Ledger | undefined>;
  readonly follow: boolean;
  readonly order: OrderChoice;
  readonly adopt: boolean;
  readonly rotate: readonly string[];
  readonly signal?: AbortSignal;
  /** Whether the ledger has all the objects of a release, and can so stand in for a render. */
  readonly isLedgerWhole: boolean;
}

interface ChildRelease extends RenderedRelease {
  readonly renderer: ReleaseRenderer;
  /** What it is compared with, if it is rendered again at its turn. */
  readonly former: FormerRelease;
  readonly helm?: HelmRelease;
  /** Why it cannot be rendered yet. */
  readonly failure?: InvalidSource;
}

/**
 * The Helm releases among the child stacks of one source. Each is rendered by itself and has its own revisions. Helm is
 * not run for one whose files, values and answers from the cluster are those that the ledger has recorded.
 */
export class ChildReleases {
  readonly #options: ChildReleaseOptions;
  /** By owner and inputs, since a tree is read several times, and an early pass may lack some values. */
  readonly #settled = new Map<string, Promise<ChildRelease>>();
  readonly #releases = new Map<string, ChildRelease>();
  readonly #unselected = new Map<string, RecordedRelease>();
  #recorded: Promise<Map<string, RecordedRelease>> | undefined;
  /** Set only under a selector. */
  #uninstalls: readonly Pick<ChartInputs, 'name' | 'namespace'>[] | undefined;

  constructor(options: ChildReleaseOptions) {
    this.#options = options;
  }

  /** Stands between the loader and one release. `live` is how the stack as a whole is rendered. */
  readonly read = async (owner: KubeObject, read: ReadRelease, live: LiveOptions): Promise<ReleaseContent> => {
    const recorded = (await (this.#recorded ??= this.#options.ledger().then(recordedReleases))).get(
      releaseKeyOf(owner),
    );
    if (recorded?.record && isHelmfileRelease(owner) && releaseSpecOf(owner).skipped) {
      this.#unselected.set(releaseKeyOf(owner), recorded);
      const { objects: manifests, releases } = recorded;
      return { manifests, releases, files: [], messages: new LoadMessages(), namespace: owner.namespace };
    }
    const revision = recorded?.next.revision ?? 1;
    const own = { ...this.#options.cluster.live(), revision, upgrade: revision > 1 };
    const renderer = await ReleaseRenderer.open({ owner, read, live: own, order: this.#options.order });
    // Another cluster is rendered for by its capabilities alone, with the rest of the stack.
    if (renderer.shell.cluster !== undefined) return read(live);
    const release = await cached(this.#settled, `${owner.key} ${renderer.inputs}`, () =>
      this.#settle(renderer, recorded),
    );
    this.#releases.set(releaseKeyOf(owner), release);
    return {
      ...renderer.shell,
      manifests: [...(release.overridden ?? []), ...release.objects],
      releases: release.releases,
    };
  };

  readonly onSelection: LiveOptions['onSelection'] = (uninstalls) => {
    this.#uninstalls = uninstalls;
  };

  /** Gives each owner the record of its release. One that is not selected stays as the ledger has it. */
  withRecords(desired: Desired): Desired {
    const entries = desired.entries.map((entry) => {
      const left = this.#unselected.get(releaseKeyOf(entry.object));
      const release = entry.opens && (left ?? this.#releases.get(releaseKeyOf(entry.object)))?.record;
      return release ? { ...entry, object: left?.owner ?? entry.object, release } : entry;
    });
    return { ...desired, entries };
  }

  /** The names in `rotate` that no release has a Secret or a ConfigMap of. */
  get otherRotations(): string[] {
    const objects = [...this.#releases.values()].flatMap((release) => release.objects.filter(isConfig));
    return this.#options.rotate.filter((name) => !objects.some((object) => object.name === name));
  }

  get warnings(): string[] {
    return [...this.#releases.values()].flatMap(({ warnings }) => warnings);
  }

  /** The Helm releases that are taken over, each under its owner. */
  imports({ entries }: Desired): Promise<ImportedRelease[]> {
    const imports = this.#among({ entries }).flatMap(({ owner, helm, renderer, objects, releases }) => {
      const desired = { ...renderer.desiredOf(objects), releases };
      return helm ? importRelease(this.#options.requests, desired, helm, owner) : [];
    });
    return Promise.all(imports);
  }

  /** Adds the releases' part to a request: their generated values, and how each is rendered at its turn. */
  async completed(request: ApplyRequest): Promise<ApplyRequest> {
    const { cluster, follow } = this.#options;
    const unrendered = new Map<string, Problem>();
    for (const { owner, failure } of this.#among(request.desired)) {
      if (failure)
        unrendered.set(
          owner.key,
          problemAt(owner.origin, cluster.mask(`${nameOf(owner)} was not read: ${failure.message}`)),
        );
    }
    let { desired } = request;
    const rendering = (): Rerendering => {
      const releases = this.#among(desired);
      const generated = [request, ...releases].flatMap((part) => part.generated ?? []);
      return { desired, generated, varying: [request, ...releases].flatMap((part) => part.varying ?? []) };
    };
    const atTurn: ApplyRequest['atTurn'] = async (ofRun, crds, signal) => {
      const current = this.#among(desired).find(({ owner }) => releaseKeyOf(owner) === releaseKeyOf(ofRun))!;
      const { key } = current.owner;
      const later = await killingProgramsOn(signal, () => this.#again(current, crds, signal)).catch((error) => {
        throw new Error(cluster.mask(messageOf(error)));
      });
      const isSame = !current.failure && areSameObjects(current.objects, later.objects);
      if (isSame) return undefined;
      const members = later.renderer.desiredOf(later.objects, follow).entries;
      throwIfAny(encryptedEntryProblems(members));
      this.#releases.set(releaseKeyOf(ofRun), later);
      desired = withSecretTexts(withMembers(desired, key, { ...later, members }), cluster.secrets);
      return rendering();
    };
    const unselected = new Set([...this.#unselected.keys(), ...(await this.#unlisted(desired))]);
    if (this.#releases.size + unselected.size === 0) return request;
    return { ...request, ...rendering(), atTurn, unrendered, unselected };
  }

  /** The keys of the releases that have been taken off the list. No selector matches them, so under one they stay. */
  async #unlisted({ entries }: Desired): Promise<string[]> {
    const uninstalls = this.#uninstalls;
    if (!uninstalls) return [];
    const listed = new Set(entries.map(({ object }) => object.key));
    const isUninstalled = (owner: KubeObject): boolean =>
      uninstalls.some(({ name, namespace }) => name === releaseSpecOf(owner).releaseName && namespace === owner.home);
    return [...recordedReleases(await this.#options.ledger())]
      .filter(([key, { owner }]) => !listed.has(key) && isHelmfileRelease(owner) && !isUninstalled(owner))
      .map(([key]) => key);
  }

  #among({ entries }: Pick<Desired, 'entries'>): (ChildRelease & { readonly owner: KubeObject })[] {
    return entries.flatMap(({ object: owner, opens }) => {
      const release = opens && this.#releases.get(releaseKeyOf(owner));
      return release ? { ...release, owner } : [];
    });
  }

  async #settle(renderer: ReleaseRenderer, recorded: RecordedRelease | undefined): Promise<ChildRelease> {
    const { id, requests, adopt } = this.#options;
    const { name, namespace, looksUp, asksForApis } = renderer.chart;
    const helm = adopt ? await releaseToAdopt(requests, { name, namespace }) : undefined;
    let former: FormerRelease = recorded ?? (helm ? formerUnderHelm(helm) : { objects: [], next: INSTALL });
    const known = { renderer, helm, generated: [], warnings: [] };
    if (recorded?.record && recorded.present && (await this.#isCurrent(renderer, recorded, recorded.record)))
      return { ...known, ...recorded, record: recorded.record, former };

    const options = renderOptionsOf(this.#options, recorded?.objects);
    try {
      let rendered = await renderAfter(former, renderer, options);
      // Its objects may be running although nothing records them, as after `forget`.
      if (
        !recorded &&
        !helm &&
        (await importRunningObjects(requests, id, renderer.desiredOf(rendered.objects), adopt))
      ) {
        former = { objects: [], next: stepAfter(INSTALL) };
        rendered = await renderAfter(former, renderer, options);
      }
      return { ...known, ...rendered, former };
    } catch (failure) {
      const mayPassLater = failure instanceof InvalidSource && failure.defect?.withValues && (looksUp || asksForApis);
      if (!mayPassLater) throw failure;
      // Until then it keeps what it has, so that nothing of it is pruned.
      const record = { ...former.next, reads: [] };
      return { ...known, objects: former.objects, releases: renderer.shell.releases, record, former, failure };
    }
  }

  async #isCurrent(renderer: ReleaseRenderer, { objects }: RecordedRelease, record: ReleaseRecord): Promise<boolean> {
    const { cluster, rotate, isLedgerWhole } = this.#options;
    const isRotated = objects.some((object) => isConfig(object) && rotate.includes(object.name));
    if (!isLedgerWhole || isRotated || record.varies || record.inputs !== renderer.inputs) return false;
    return cluster.answersAs(record.reads);
  }

  /** The release as it renders now, if the cluster has changed in what its chart asked of it. */
  async #again(current: ChildRelease, crds: readonly KubeObject[], signal: AbortSignal): Promise<ChildRelease> {
    const { renderer, record, objects, failure } = current;
    if (!asksCluster({ release: record })) return current;
    const requests = new Requests(this.#options.requests.clients, { signal, patient: true });
    const afresh = (): SourceLookups => this.#options.cluster.afresh(requests);
    const cluster = await lookupsAtTurn(crds, afresh, requests.clients.clock, signal);
    if (!failure && (await cluster.answersAs(record.reads))) return current;
    // A release that is already on its next step stays on it.
    const { present, next } = current.former;
    const former = { objects, next, present: !failure && record.revision === present?.revision ? present : undefined };
    const options = renderOptionsOf({ ...this.#options, requests, cluster, signal }, objects);
    // What it generated for the plan comes back as kept from there, which is no news.
    const { generated } = current;
    return { ...current, ...(await renderAfter(former, renderer, options)), generated, failure: undefined };
  }
}

function renderOptionsOf(
  { requests, cluster, rotate, signal }: ChildReleaseOptions,
  recorded: RenderOptions['recorded'],
): RenderOptions {
  return { requests, cluster, rotate, hasher: new PasswordHasher(signal), recorded };
}

/** Renders a release as the step that it is at. If that changes it, it takes the next. */
async function renderAfter(
  former: FormerRelease,
  renderer: ReleaseRenderer,
  options: RenderOptions,
): Promise<RenderedRelease> {
  const { present, next } = former;
  if (present && present.revision !== next.revision) {
    const rendered = await renderer.render(present, options).catch((error) => {
      if (!(error instanceof InvalidSource)) throw error;
    });
    if (rendered && isUnchanged(former, rendered.objects)) return rendered;
  }
  return renderer.render(next, options);
}
