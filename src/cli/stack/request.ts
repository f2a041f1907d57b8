import { isHook } from '../../deployers/own/hook-marks.ts';
import { generatedValuesKeeper } from '../../engine/generated-values.ts';
import type { Head } from '../../engine/ledger/format.ts';
import { readHeadOf } from '../../engine/ledger/read.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { Requests } from '../../engine/requests.ts';
import { digestOfDesired, type Desired } from '../../engine/revision.ts';
import type { Site, StackId } from '../../engine/site.ts';
import { readHelmRelease, type HelmRelease } from '../../engine/takeover/helm-release.ts';
import { helmPredecessor, runningPredecessor, type ParsedRelease } from '../../engine/takeover/predecessor.ts';
import type { Live } from '../../load/input.ts';
import { parseManifests } from '../../load/manifests.ts';
import { Remarks } from '../../load/remarks.ts';
import type { KubeObject } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import { place, scopesOf } from '../../model/stack.ts';
import type { ChangeFlags, StackFlags } from '../define-stack.ts';
import { loadDesired } from './desire.ts';

type Flags = StackFlags & ChangeFlags;
/** What a chart is told of its release. */
type Occasion = Pick<Live, 'upgrade' | 'revision'>;

interface Rendering {
  readonly desired: Desired;
  readonly notes?: string;
  readonly remarks?: Remarks;
}

/** Reads the user's files against the cluster as it is, and finds what ran there before the stack did. */
export async function requestFor(
  site: Site,
  id: StackId,
  flags: Flags,
): Promise<{ request: ApplyRequest; notes?: string; remarks?: Remarks }> {
  const { adopt = false, allowEmpty, allowDelete, rotate = [] } = flags;
  const requests = new Requests(site);
  const render = (occasion: Occasion): Promise<Rendering> => renderFor(id, flags, occasion);
  const [head, release] = await Promise.all([
    readHeadOf(requests, id),
    adopt ? readHelmRelease(requests, id) : undefined,
  ]).catch(async (error) => {
    // Faults in the files come first, whatever the state of the cluster.
    await loadDesired(inputOf(id, flags), flags).catch((fault) => {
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
  return { request: { id, desired, predecessor, adopt, allowEmpty, allowDelete }, notes, remarks: first.remarks };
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

async function renderFor(id: StackId, flags: Flags, occasion: Occasion): Promise<Rendering> {
  const live = { kubeconfig: flags.kubeconfig, context: flags.context, ...occasion };
  const { desired, input } = await loadDesired({ ...inputOf(id, flags), live }, flags);
  return { desired, notes: input.notes, remarks: input.remarks };
}

function inputOf({ namespace, name }: StackId, flags: Flags): Parameters<typeof loadDesired>[0] {
  const { filename: paths, follow = false, rules, root, values, set, repo, version } = flags;
  return { paths, namespace, follow, rules, root, values, set, repo, version, release: name };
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
