import { isHook } from '../deployers/own/hook-marks.ts';
import { generatedValuesKeeper } from '../engine/generated-values.ts';
import type { Head } from '../engine/ledger/format.ts';
import { readHeadOf } from '../engine/ledger/read.ts';
import type { ApplyRequest } from '../engine/prepare/prepare-apply.ts';
import { Requests } from '../engine/requests.ts';
import { digestOfDesired, type Desired, type Order } from '../engine/revision.ts';
import type { Site, StackId } from '../engine/site.ts';
import { readHelmRelease, type HelmRelease } from '../engine/takeover/helm-release.ts';
import { helmPredecessor, runningPredecessor, type ParsedRelease } from '../engine/takeover/predecessor.ts';
import type { Live, LoadOptions } from '../load/input.ts';
import { killingProgramsOn } from '../load/programs.ts';
import { parseManifests } from '../load/manifests.ts';
import { Remarks } from '../load/remarks.ts';
import type { KubeObject } from '../model/object.ts';
import { InputError } from '../model/problem.ts';
import { place, scopesOf } from '../model/stack.ts';
import { loadDesired } from './desired.ts';
import { ReferenceReader } from './references.ts';

/** The files or the chart to render. */
export type Source = Omit<LoadOptions, 'as' | 'live'>;

export interface RequestOptions {
  readonly order: Order;
  readonly adopt?: boolean;
  readonly allowEmpty?: boolean;
  readonly allowDelete?: readonly string[];
  /** The Secrets whose generated values are to be made anew. */
  readonly rotate?: readonly string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Ends the requests and the programs of the render, which then rejects with the signal's reason. */
  readonly signal?: AbortSignal;
}

export interface RenderedRequest {
  readonly request: ApplyRequest;
  readonly notes?: string;
  readonly remarks: Remarks;
}

/** What a chart is told of its release. */
type Occasion = Pick<Live, 'upgrade' | 'revision'>;

interface Rendering {
  readonly desired: Desired;
  readonly notes?: string;
  readonly remarks?: Remarks;
}

/** Renders a source against the cluster as it is, and finds what ran there before the stack did. */
export async function requestFromSource(
  site: Site,
  id: StackId,
  source: Source,
  options: RequestOptions,
): Promise<RenderedRequest> {
  const { signal } = options;
  const work = (): Promise<RenderedRequest> => buildRequest(new Requests(site, { signal }), id, source, options);
  if (!signal) return work();
  // A killed program fails in words of its own.
  return killingProgramsOn(signal, work).finally(() => signal.throwIfAborted());
}

async function buildRequest(
  requests: Requests,
  id: StackId,
  source: Source,
  options: RequestOptions,
): Promise<RenderedRequest> {
  const { order, adopt = false, allowEmpty, allowDelete, rotate = [], kubeconfig, context } = options;
  const references = new ReferenceReader(requests);
  const render = async (occasion: Occasion): Promise<Rendering> => {
    const live = { kubeconfig, context, read: references.read, ...occasion };
    const { desired, input } = await loadDesired({ ...source, live }, order);
    return { desired, notes: input.notes, remarks: input.remarks };
  };
  const [head, release] = await Promise.all([
    readHeadOf(requests, id),
    adopt ? readHelmRelease(requests, id) : undefined,
  ]).catch(async (error) => {
    // Faults in the files come first, whatever the state of the cluster.
    await loadDesired(source, order).catch((fault) => {
      if (fault instanceof InputError && fault.problems.some(({ file }) => file)) throw fault;
    });
    throw error;
  });

  let occasion = occasionOf(head, release);
  let first = await render(occasion);
  const isChart = first.desired.entries.some(({ object }) => object.template !== undefined);
  const hasHooks = first.desired.entries.some(({ object }) => isHook(object));
  const predecessor = release
    ? await helmPredecessor(requests, id, first.desired, parsed(id, release))
    : !head && (adopt || isChart || hasHooks)
      ? await runningPredecessor(requests, id, first.desired, adopt)
      : undefined;
  if (isChart && predecessor && !release) first = await render((occasion = { upgrade: true, revision: 2 }));

  const needsMore = isChart || rotate.length > 0;
  const { desired, notes } = needsMore ? await steadied(requests, head, { occasion, first, render, rotate }) : first;
  const referencedSecrets = references.secrets;
  const request = { id, desired, predecessor, referencedSecrets, adopt, allowEmpty, allowDelete };
  return { request, notes, remarks: first.remarks! };
}

/** A stack is first rendered as the revision that it is at: if that changes nothing, there is no next one. */
function occasionOf(head: Head | undefined, release: HelmRelease | undefined): Occasion {
  if (!head) return { upgrade: release?.wasDeployed ?? false, revision: release ? 2 : 1 };
  const { number } = head.revisions.at(-1)!;
  return head.deleting ? { upgrade: false, revision: number + 1 } : { upgrade: !!head.installed, revision: number };
}

interface Renderer {
  readonly occasion: Occasion;
  readonly first: Rendering;
  readonly render: (occasion: Occasion) => Promise<Rendering>;
  readonly rotate: readonly string[];
}

/** The render to apply: for the right revision, and with the live values where the chart makes them up. */
async function steadied(requests: Requests, head: Head | undefined, renderer: Renderer): Promise<Rendering> {
  const { occasion, first, render, rotate } = renderer;
  const recorded = head && !head.deleting ? head.revisions.at(-1)!.digest : undefined;
  const digest = digestOfDesired(first.desired);
  const mayGenerate = rotate.length > 0 || first.desired.entries.some(({ object }) => object.type === 'Secret');
  if (rotate.length === 0 && (digest === recorded || (!recorded && !mayGenerate))) return first;

  const next = recorded ? { ...occasion, revision: occasion.revision + 1 } : occasion;
  const fresh = recorded ? await render(next) : first;
  const isSteady = !mayGenerate || (fresh !== first && digestOfDesired(fresh.desired) === digest);
  const twin = isSteady ? fresh : await render(next);
  const keep = await generatedValuesKeeper(requests, [fresh.desired, twin.desired], rotate);
  const present = keep.desired(first.desired);
  const desired = digestOfDesired(present) === recorded ? present : keep.desired(fresh.desired);
  return { desired, notes: fresh.notes && keep.text(fresh.notes) };
}

function parsed({ name, namespace }: StackId, release: HelmRelease): ParsedRelease {
  const objectsIn = (texts: readonly string[], remarks: Remarks): KubeObject[] => {
    const manifests = texts.flatMap((text) => parseManifests(text, `(Helm release ${name})`, remarks));
    const scopes = scopesOf(manifests);
    return manifests.map((manifest) => place(manifest, { namespace }, scopes));
  };
  const remarks = new Remarks();
  const objects = objectsIn(release.texts, remarks);
  if (remarks.problems.length > 0) throw new InputError(remarks.problems);
  return { release, objects, ofFailedUpgrades: objectsIn(release.failedTexts, new Remarks()) };
}
