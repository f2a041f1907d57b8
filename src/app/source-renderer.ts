import type { Ledger } from '../engine/ledger/read-ledger.ts';
import type { ApiResponse, LiveOptions, LoadOptions } from '../load/config/load-options.ts';
import { refusal } from '../load/render/helm/api-proxy.ts';
import type { LoadMessages } from '../load/result/result.ts';
import { toJsonText, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { base64Of } from '../revision/generated/compact-text.ts';
import { dataOf, isConfig, type Render } from '../revision/generated/fields.ts';
import type { Desired } from '../revision/revision.ts';
import type { Renderer, Rendering } from './generated-values.ts';
import type { OrderChoice } from './helm-order.ts';
import { loadDesired } from './load-desired.ts';
import { lookupPath, type SourceLookups } from './source-lookups.ts';

/** The files or the chart to render. */
export type RenderSource = Omit<LoadOptions, 'as' | 'live'>;

/** What a chart is told of its release. */
export type ReleaseState = Pick<LiveOptions, 'upgrade' | 'revision'>;

/** Renders one source against a cluster, as often as is needed. */
export class SourceRenderer {
  readonly #source: RenderSource;
  readonly #order: OrderChoice;
  readonly #cluster: SourceLookups;
  readonly #isNew: LiveOptions['isNew'];
  /** One such render serves for every revision, since its passwords are checked against the hashes. */
  #revealing: Promise<Rendering> | undefined;

  /** `ledger` is needed only if the source is followed. */
  constructor(source: RenderSource, order: OrderChoice, cluster: SourceLookups, ledger: Ledger | undefined) {
    this.#source = source;
    this.#order = order;
    this.#cluster = cluster;
    const installed = ledger && installedOwners(ledger);
    this.#isNew = installed && ((key) => !installed.has(key));
  }

  async render(
    state: ReleaseState,
    more: Partial<LiveOptions> = {},
  ): Promise<Rendering & { readonly messages: LoadMessages; readonly passedOver: readonly string[] }> {
    const { read, get, capabilities } = this.#cluster;
    const secrets = (): JsonObject[] => this.#cluster.secrets;
    const live = { read, get, capabilities, secrets, isNew: this.#isNew, ...state, ...more };
    const { desired, input, warnings } = await loadDesired({ ...this.#source, live }, this.#order);
    return { desired, messages: input.messages, passedOver: warnings };
  }

  at(state: ReleaseState): Renderer {
    return {
      again: () => this.render(state),
      revealingPasswords: () => (this.#revealing ??= this.render(state, { revealsPasswords: true })),
      after: (applied) => this.render({ ...state, upgrade: true }, { get: this.#finding(applied), isNew: undefined }),
      before: (applied) =>
        this.render({ ...state, upgrade: false }, { get: this.#finding(applied, false), isNew: () => true }),
    };
  }

  /** Answers lookups as a cluster with these Secrets and ConfigMaps would, or one without them. */
  #finding(applied: Render, exist = true): LiveOptions['get'] {
    const answers = new Map<string, ApiResponse>();
    for (const object of applied.filter((each) => isConfig(each) && each.cluster === undefined)) {
      const path = lookupPath(object.type as 'Secret' | 'ConfigMap', object.home, object.name);
      answers.set(
        path,
        exist ? { status: 200, body: toJsonText(asStored(object)) } : refusal(404, 'NotFound', 'not found'),
      );
    }
    return async (path, accept) => answers.get(path) ?? this.#cluster.get(path, accept);
  }
}

/** Whether any object came from a chart. Only a chart can give another result each time. */
export function hasChart({ entries }: Desired): boolean {
  return entries.some(({ object }) => object.template !== undefined);
}

function asStored(object: KubeObject): JsonObject {
  const { stringData, ...body } = object.body;
  const metadata = { ...(body.metadata as JsonObject), namespace: object.home };
  if (object.type !== 'Secret') return { ...body, metadata };
  const data = Object.fromEntries([...dataOf(object)].map(([key, value]) => [key, base64Of(value)]));
  return { type: 'Opaque', ...body, metadata, data };
}

/** The keys of the followed HelmReleases and the like whose objects have been ready. */
function installedOwners({ revision: { entries }, states }: Ledger): Set<string> {
  const owners = entries.flatMap(({ parent, existed, tombstone }, index) =>
    parent !== undefined && !tombstone && (existed || states[index]!.ready) ? entries[parent]!.object.key : [],
  );
  return new Set(owners);
}
