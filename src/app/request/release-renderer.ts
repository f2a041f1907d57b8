import type { Requests } from '../../engine/clients/requests.ts';
import { isHelmfileRelease } from '../../kube/helmfile-release.ts';
import { scopesOf, place } from '../../kube/placement.ts';
import type { ChartInputs, LiveOptions, ReadRelease, ReleaseContent } from '../../load/config/load-options.ts';
import { InvalidSource, UnreadSource } from '../../load/result/result.ts';
import type { KubeObject } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import { digestOf } from '../../revision/digest.ts';
import { declaredEntries } from '../../revision/entries-of-stack.ts';
import { declaredIn } from '../../revision/entry.ts';
import { isConfig } from '../../revision/generated/fields.ts';
import type { PasswordHasher } from '../../revision/generated/password-hashes.ts';
import type { ClusterRead, ReleaseRecord } from '../../revision/release-record.ts';
import { bodyDigestOf, type Desired } from '../../revision/revision.ts';
import { keepGeneratedValues, type Rendering, type RenderingWithLiveValues } from './generated-values.ts';
import { asHelmReads, type OrderChoice } from './helm-order.ts';
import type { SourceLookups } from './source-lookups.ts';

/** The lists of all groups and versions. `lookup` asks for one group version alone. */
const DISCOVERY = /^\/apis?\/?$/;

export type ReleaseStep = Pick<ReleaseRecord, 'revision' | 'operation'>;

/** A release's objects, with the generated values kept, and how they came about. */
export interface RenderedRelease extends Omit<RenderingWithLiveValues, 'desired'> {
  readonly objects: readonly KubeObject[];
  /** Those that the chart renders again later. The loader leaves them out, and says so. */
  readonly overridden?: readonly KubeObject[];
  readonly releases: Desired['releases'];
  readonly record: ReleaseRecord;
}

export interface RenderOptions {
  readonly requests: Requests;
  readonly cluster: SourceLookups;
  readonly hasher: PasswordHasher;
  readonly rotate: readonly string[];
  /** The objects that were last recorded for the release. */
  readonly recorded?: readonly KubeObject[];
}

interface ReleaseSource {
  readonly owner: KubeObject;
  readonly read: ReadRelease;
  readonly live: LiveOptions;
  readonly order: OrderChoice;
}

/** Renders the chart of one child stack, as often as is needed, and always from the same files and values. */
export class ReleaseRenderer {
  readonly owner: KubeObject;
  readonly chart: ChartInputs;
  /** What the source gives without its manifests. */
  readonly shell: ReleaseContent;
  readonly #read: ReadRelease;
  readonly #live: LiveOptions;
  readonly #order: OrderChoice;

  private constructor({ owner, read, live, order }: ReleaseSource, chart: ChartInputs, shell: ReleaseContent) {
    this.owner = owner;
    this.chart = chart;
    this.shell = shell;
    this.#read = read;
    this.#live = live;
    this.#order = order;
  }

  /** Reads the chart and its values, and does not run Helm. */
  static async open(source: ReleaseSource): Promise<ReleaseRenderer> {
    let chart: ChartInputs | undefined;
    const shouldRender = (inputs: ChartInputs): boolean => {
      chart = inputs;
      return false;
    };
    const shell = await source.read({ ...source.live, shouldRender });
    return new ReleaseRenderer(source, chart!, shell);
  }

  /** A HelmRelease counts too, since it may patch what its chart gives. */
  get inputs(): string {
    return digestOf(
      [this.chart.digest, isHelmfileRelease(this.owner) || bodyDigestOf(this.owner), this.#order === 'helm'].join(),
    );
  }

  async render(step: ReleaseStep, options: RenderOptions): Promise<RenderedRelease> {
    const { cluster, recorded } = options;
    const reads = new Map<string, ClusterRead>();
    const get: LiveOptions['get'] = async (path, accept) => {
      if (this.chart.asksForApis || !DISCOVERY.test(path))
        reads.set(`${path} ${accept}`, { path, accept, digest: await cluster.digestAt(path, accept) });
      return cluster.get(path, accept);
    };
    const render = (more?: Partial<LiveOptions>): Promise<Rendering> => this.#once(step, { get, ...more });
    // Whether a trial render fails is of no interest, as long as it fails as bad input does.
    const trial = (more: Partial<LiveOptions>): Promise<Rendering> =>
      render(more).catch((error) =>
        Promise.reject(error instanceof UnreadSource ? new InputError(error.message) : (error as Error)),
      );
    const { overridden, ...first } = await this.#once(step, { get });
    const names = new Set(first.desired.entries.flatMap(({ object }) => (isConfig(object) ? object.name : [])));
    const rotate = options.rotate.filter((name) => names.has(name));
    const renderer = {
      again: render,
      revealingPasswords: () => trial({ revealsPasswords: true }),
      after: (applied: readonly KubeObject[]) => trial({ upgrade: true, get: cluster.finding(applied) }),
      before: (applied: readonly KubeObject[]) => trial({ upgrade: false, get: cluster.finding(applied, false) }),
    };
    const keeping = { ...options, rotate, recorded: () => Promise.resolve(recorded) };
    const { desired, ...kept } =
      this.chart.mayVary || rotate.length > 0
        ? await keepGeneratedValues(first, renderer, keeping)
        : { ...first, generated: [], warnings: [] };
    const varies = this.chart.mayAge || (kept.varying?.length ?? 0) > 0;
    const sorted = [...reads.keys()].sort().map((key) => reads.get(key)!);
    const record = { ...step, inputs: this.inputs, reads: sorted, ...(varies && { varies }) };
    return {
      ...kept,
      overridden,
      objects: desired.entries.map(({ object }) => object),
      releases: desired.releases,
      record,
    };
  }

  /** The release as if it were a stack of its own. */
  desiredOf(objects: readonly KubeObject[], follow = false): Desired {
    const { name, namespace } = this.chart;
    const stack = { name, namespace, deployer: 'helm', owner: this.owner, objects, children: [] } as const;
    return { entries: declaredEntries(stack, follow), rules: [], order: 'declared' };
  }

  async #once(
    { revision }: ReleaseStep,
    more: Partial<LiveOptions>,
  ): Promise<Rendering & Pick<RenderedRelease, 'overridden'>> {
    const shouldRender = ({ digest }: ChartInputs): boolean => {
      if (digest === this.chart.digest) return true;
      throw new InvalidSource('render-failed', 'its chart or its values have changed since this command began');
    };
    const source = await this.#read({ ...this.#live, revision, upgrade: revision > 1, shouldRender, ...more });
    const scopes = scopesOf(source.manifests);
    const objects = source.manifests.map((manifest) => place(manifest, source, scopes));
    const desired = { ...this.desiredOf(objects), releases: source.releases };
    const kept = new Set(declaredIn(desired.entries));
    return {
      desired: this.#order === 'helm' ? { ...desired, entries: asHelmReads(desired.entries) } : desired,
      overridden: objects.filter((object) => !kept.has(object)),
    };
  }
}
