// What Helm and a HelmRelease do with CRDs.
import { lossesOf, reasonOfLoss, reasonWithContent } from '../../graph/conditions.ts';
import type { Plan } from '../../graph/plan.ts';
import type { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { EventId } from '../../model/graph.ts';
import { textAt } from '../../model/json.ts';
import { anyOf } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { servedVersion } from '../../needs/kubernetes/crd-revisions.ts';
import type { RemedyInput } from '../contract/deployer.ts';
import { describeSetting, setting, type Edit } from '../contract/edit.ts';
import { helmEventsOf, isInCrdsFolder } from './annotations.ts';

const NEVER_UPGRADED = 'is in crds/, which an upgrade never touches';

export function installCrds(sequence: Sequence, { objects, removed, owner }: Stack): void {
  const { plan } = sequence;
  const policy = removed ? crdPolicyOf(owner) : 'CreateReplace';
  const never = owner ? `is in crds/, which ${nameOf(owner)} updates only with CreateReplace` : NEVER_UPGRADED;
  sequence.step({ label: { code: 'step', name: 'crds/' }, because: 'Helm installs crds/ before anything else.' });
  for (const crd of objects.filter(isInCrdsFolder)) {
    const exists = plan.input.existing?.has(crd.key) ?? false;
    if (policy === 'CreateReplace' || (policy === 'Create' && !exists))
      sequence.await([plan.ready(sequence.write(crd, { unmet: owner ? undefined : 'fail' }))]);
    else if (exists) plan.notUpdated.set(plan.addExisting(crd).object, never);
    else plan.absences.set(crd, NEVER_UPGRADED);
  }
}

/**
 * Returns what an upgrade does with crds/. Helm skips it. helm-controller's default is Create, although its manual says
 * Skip, and it creates by an apply if it is told to apply on the server, which also updates.
 */
function crdPolicyOf(owner: KubeObject | undefined): string {
  if (!owner) return 'Skip';
  const policy = textAt(owner.body, 'spec', 'upgrade', 'crds') ?? 'Create';
  const isApplied = textAt(owner.body, 'spec', 'upgrade', 'serverSideApply') === 'enabled';
  return policy === 'Create' && isApplied ? 'CreateReplace' : policy;
}

/** An upgrade also looks up the kinds of the stored release, which fails once a CRD has stopped serving a version. */
export function resolveStoredKinds(plan: Plan, { objects, removed }: Stack, event: EventId): void {
  const stored = [...objects, ...(removed?.objects ?? [])].filter(
    (object) => isCustom(object) && !helmEventsOf(object),
  );
  const { former, knowledge } = plan.input;
  for (const object of stored) {
    const version = former?.get(object.key)?.version;
    const crd = knowledge.containments.find(
      ({ container, members }) => container.type === CRD && members.includes(object),
    );
    if (!version || !crd) continue;
    const served = { ...anyOf([crd.container], 'ready'), content: servedVersion(version) };
    const because = `Helm reads the stored release first, in which ${nameOf(object)} is of ${version}.`;
    const reason = reasonWithContent({ kind: 'need', because, imposedBy: 'Helm', objects: [object] }, served);
    for (const loss of lossesOf(plan, served)) {
      const isWrite = plan.events[loss.closedBy]!.step === 'applied';
      if (isWrite) plan.windows.push({ event, ...loss, reason: reasonOfLoss(plan, reason, loss.closedBy) });
    }
  }
}

export function replaceCrds({ needed, phase, stackOf }: RemedyInput): Edit[] {
  const { owner } = stackOf(needed);
  if (phase !== 'update' || owner?.type !== HELM_RELEASE || !isInCrdsFolder(needed)) return [];
  const change = setting(['spec', 'upgrade', 'crds'], 'CreateReplace');
  return [{ object: owner, field: 'upgrade.crds', ...describeSetting('spec.upgrade.crds: CreateReplace'), change }];
}

export function intoCrdsFolder({ needed: object, phase, stackOf }: RemedyInput): Edit[] {
  if (object.type !== CRD || phase === 'update' || stackOf(object).deployer !== 'helm') return [];
  const change = (crd: KubeObject): KubeObject => ({ ...crd, template: 'crds/crd.yaml' });
  return [{ object, field: 'folder', says: "move % to the chart's crds/ folder", change }];
}
