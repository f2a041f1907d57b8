import { conditionOf } from '../../kube/conditions.ts';
import { healthChecksOf, HELM_RELEASE } from '../../kube/gitops-types.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import { fullNameOf, type Identity } from '../../model/object.ts';
import { listSome, suspensionCauses, until, untilGone, type Explainer, type StuckCause } from '../causes/cause.ts';
import { safeRepair } from '../causes/repairs.ts';
import { unmetNeeds } from '../causes/unmet-needs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { holds, LONG_RUNNING, unmet } from '../live/object-state.ts';
import { isPresent, isTerminating, type ExistingObject, type ReadResult } from '../live/observed-object.ts';

const imposedBy = 'Flux';
/** These reasons of the Ready condition mean that Flux has not reached its health checks. */
const BEFORE_HEALTH = /^(Build|Reconciliation|Prune|Artifact)Failed$|^(DependencyNotReady|AccessDenied)$/;

/** Explains a Kustomization or a HelmRelease. */
export const fluxExplainer: Explainer = {
  async unready(subject, reader) {
    const suspended = suspensionCauses(subject, reportOf(subject));
    if (suspended.length > 0) return suspended;
    const before = [...(await unmetNeeds(subject, ['ready'], reader)), ...(await dependencyCauses(subject, reader))];
    if (before.length > 0 || BEFORE_HEALTH.test(conditionOf(subject.live, 'Ready')?.reason ?? '')) return before;
    const checked = narrowed(await checkedBy(subject, reader), subject);
    const unready = await unmet(checked, 'ready', reader);
    return unready.map((next) => until('is not ready', next, { because: reportOf(subject), imposedBy }));
  },

  async terminating(subject, reader) {
    const waits =
      subject.type === HELM_RELEASE || textAt(subject.live, 'spec', 'deletionPolicy') === 'WaitForTermination';
    const because = 'Flux waits, up to its timeout, for what it has deleted.';
    const members = waits ? await membersOf(subject, reader) : [];
    return untilGone(members.filter(isTerminating), { because, imposedBy });
  },

  async leaves(subject, finalizer, reader) {
    if (finalizer !== 'finalizers.fluxcd.io') return undefined;
    if (subject.type === HELM_RELEASE) return 'The Helm release, which is not uninstalled, and all its objects.';
    const left = isLocal(subject) ? (await membersOf(subject, reader)).filter(isPresent) : inventoryOf(subject);
    return left.length > 0
      ? `${listSome(left.map(fullNameOf), 6)}, never to be pruned.`
      : 'Nothing that its inventory lists.';
  },
};

function reportOf({ live }: ExistingObject): string {
  return quoted(conditionOf(live, 'Ready')?.summary ?? '');
}

function isLocal({ live }: ExistingObject): boolean {
  return valueAt(live, 'spec', 'kubeConfig') === undefined;
}

async function dependencyCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const causes: StuckCause[] = [];
  for (const entry of listAt(subject.live, 'spec', 'dependsOn')) {
    const name = textAt(entry, 'name') ?? '';
    const object = await reader.get(subject.type, name, textAt(entry, 'namespace') || subject.namespace);
    // `readyExpr` replaces the readiness test, and Flux's own message reports its result.
    const state = valueAt(entry, 'readyExpr') === undefined ? 'ready' : 'exists';
    if (!object || (await holds({ object, state }, reader))) continue;
    const cycleRepair = safeRepair(`In its source, take ${name} out of the dependsOn of ${fullNameOf(subject)}.`);
    const because = `Its dependsOn names ${name}.`;
    causes.push(until('is not applied', { object, state }, { because, imposedBy: 'author', cycleRepair }));
  }
  return causes;
}

/** Keeps the objects that Flux's message names or, if it names none, those that kstatus can find unready. */
function narrowed(checked: readonly ReadResult[], { live }: ExistingObject): ReadResult[] {
  const report = conditionOf(live, 'Ready')?.summary ?? '';
  const named = checked.filter(({ kind, namespace, name }) =>
    report.includes(`${[kind, namespace, name].filter(Boolean).join('/')} status:`),
  );
  return named.length > 0 ? named : checked.filter(({ kind }) => !['Service', 'Ingress', 'APIService'].includes(kind));
}

/** Reads the objects whose health Flux waits for. */
async function checkedBy(subject: ExistingObject, reader: CachedReader): Promise<ReadResult[]> {
  if (subject.type === HELM_RELEASE || valueAt(subject.live, 'spec', 'wait') === true)
    return membersOf(subject, reader);
  return readLocal(subject, healthChecksOf(subject, subject.namespace), reader);
}

async function membersOf(subject: ExistingObject, reader: CachedReader): Promise<ReadResult[]> {
  const inventory = inventoryOf(subject);
  if (inventory.length > 0 || subject.type !== HELM_RELEASE || !isLocal(subject))
    return readLocal(subject, inventory, reader);
  const labels = { 'helm.toolkit.fluxcd.io/name': subject.name, 'helm.toolkit.fluxcd.io/namespace': subject.namespace };
  const namespace = textAt(subject.live, 'spec', 'targetNamespace') || subject.namespace;
  return reader.listAll([...LONG_RUNNING, 'Job.batch', CLAIM, 'Service'], { namespace, labels });
}

async function readLocal(
  subject: ExistingObject,
  wanted: readonly Identity[],
  reader: CachedReader,
): Promise<ReadResult[]> {
  const objects = await reader.findDeployed(subject, isLocal(subject), wanted);
  return objects.flatMap((object) => (object && object.key !== subject.key ? object : []));
}

/** An entry's id is `namespace_name_group_kind`, with `__` for a colon in the name. */
function inventoryOf({ live }: ExistingObject): Identity[] {
  return listAt(live, 'status', 'inventory', 'entries').flatMap((entry) => {
    const [namespace = '', ...rest] = (textAt(entry, 'id') ?? '').split('_');
    const [kind, group = ''] = [rest.pop(), rest.pop()];
    return kind ? { group, kind, namespace, name: rest.join('_').replaceAll('__', ':') } : [];
  });
}
