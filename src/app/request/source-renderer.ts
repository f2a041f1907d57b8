import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { LiveOptions, LoadOptions } from '../../load/config/load-options.ts';
import type { LoadMessages } from '../../load/result/result.ts';
import { ownerOf } from '../../revision/entry.ts';
import type { Desired } from '../../revision/revision.ts';
import type { Renderer, Rendering } from './generated-values.ts';
import type { OrderChoice } from './helm-order.ts';
import { loadDesired } from './load-desired.ts';
import type { ChildReleases } from './child-releases.ts';
import type { SourceLookups } from './source-lookups.ts';

/** The files or the chart to render. */
export type RenderSource = Omit<LoadOptions, 'as' | 'live'>;

/** What a chart is told of its release. */
export type ReleaseState = Pick<LiveOptions, 'upgrade' | 'revision'>;

/** Renders one source against a cluster, as often as is needed. */
export class SourceRenderer {
  readonly #source: RenderSource;
  readonly #order: OrderChoice;
  readonly #cluster: SourceLookups;
  readonly #children: ChildReleases | undefined;
  readonly #isNew: LiveOptions['isNew'];
  /** One such render serves for every revision, since its passwords are checked against the hashes. */
  #revealing: Promise<Rendering> | undefined;

  /** `ledger` is needed only if the source is followed. Without `children`, all charts are rendered as one release. */
  constructor(
    source: RenderSource,
    order: OrderChoice,
    cluster: SourceLookups,
    ledger?: Ledger,
    children?: ChildReleases,
  ) {
    this.#source = source;
    this.#order = order;
    this.#cluster = cluster;
    this.#children = children;
    const installed = ledger && installedOwners(ledger);
    this.#isNew = installed && ((key) => !installed.has(key));
  }

  async render(
    state: ReleaseState,
    more: Partial<LiveOptions> = {},
  ): Promise<Rendering & { readonly messages: LoadMessages; readonly passedOver: readonly string[] }> {
    const { read: readRelease, onSelection } = this.#children ?? {};
    const live = { ...this.#cluster.live(), readRelease, onSelection, isNew: this.#isNew, ...state, ...more };
    const { desired, input, warnings } = await loadDesired({ ...this.#source, live }, this.#order);
    return { desired: this.#children?.withRecords(desired) ?? desired, messages: input.messages, passedOver: warnings };
  }

  at(state: ReleaseState): Renderer {
    return {
      again: () => this.render(state),
      revealingPasswords: () => (this.#revealing ??= this.render(state, { revealsPasswords: true })),
      after: (applied) =>
        this.render({ ...state, upgrade: true }, { get: this.#cluster.finding(applied), isNew: undefined }),
      before: (applied) =>
        this.render({ ...state, upgrade: false }, { get: this.#cluster.finding(applied, false), isNew: () => true }),
    };
  }
}

/** Whether any object came from a chart that is rendered with the whole. Only that can give another result each time. */
export function hasChart({ entries }: Desired): boolean {
  return entries.some((entry) => entry.object.template !== undefined && !ownerOf(entry, entries)?.release);
}

/** The keys of the followed HelmReleases and the like whose objects have been ready. */
function installedOwners({ revision: { entries }, states }: Ledger): Set<string> {
  const owners = entries.flatMap(({ parent, existed, tombstone }, index) =>
    parent !== undefined && !tombstone && (existed || states[index]!.ready) ? entries[parent]!.object.key : [],
  );
  return new Set(owners);
}
