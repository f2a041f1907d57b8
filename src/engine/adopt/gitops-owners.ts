import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';

const TRACKING = 'argocd.argoproj.io/tracking-id';
const INSTANCE_LABELS = ['argocd.argoproj.io/instance', 'app.kubernetes.io/instance'];
const FLUX_OWNERS = [
  { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' },
  { group: 'helm.toolkit.fluxcd.io', kind: 'HelmRelease' },
];
const FLUX_DISABLED = 'kustomize.toolkit.fluxcd.io/reconcile';

interface Owner {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

/** Finds the Argo CD or Flux object that would revert our writes. A label whose owner no longer exists is ignored. */
export class GitOpsOwners {
  readonly #requests: Requests;
  readonly #owners = new Map<string, Promise<LiveObject[] | undefined>>();

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  /** Returns the rest of a sentence that says who reconciles the object and how to release it, if anything does. */
  async claimOn(object: KubeObject, live: LiveObject): Promise<string | undefined> {
    return (await this.#fluxClaim(object, live)) ?? this.#argoClaim(object, live);
  }

  async #argoClaim(object: KubeObject, { metadata }: LiveObject): Promise<string | undefined> {
    const { annotations = {}, labels = {}, managedFields = [] } = metadata;
    // An operator may copy the annotation to objects that it creates, so the kind and name in it must match.
    const [, tracked, kind, name] = /^([^:]+):[^/]*\/([^:]+):[^/]*\/(.+)$/.exec(annotations[TRACKING] ?? '') ?? [];
    const isTracked = kind === object.kind && name === object.name;
    const label = INSTANCE_LABELS.find((key) => key in labels);
    const instance = isTracked ? tracked : label && labels[label];
    if (!instance) return undefined;
    const [application, namespace] = instance.split('_').reverse() as [string, string?];
    const found = await this.#find(object, { group: 'argoproj.io', kind: 'Application', name: application, namespace });
    // Most charts set the instance label too, so alone it proves nothing.
    const isSure =
      isTracked || label === INSTANCE_LABELS[0] || managedFields.some((e) => e.manager === 'argocd-controller');
    if (found ? !found.some((owner) => isSure || lists(owner, object)) : !isSure) return undefined;
    const unseen = found ? '' : `, and remove ${isTracked ? `the annotation ${TRACKING}` : `the label ${label}`}`;
    return (
      `is reconciled by Argo CD Application ${application}; ` +
      `release it with \`argocd app delete ${application} --cascade=false\`${unseen}`
    );
  }

  async #fluxClaim(object: KubeObject, { metadata }: LiveObject): Promise<string | undefined> {
    const { annotations = {}, labels = {} } = metadata;
    for (const { group, kind } of FLUX_OWNERS) {
      const [name, namespace] = [labels[`${group}/name`], labels[`${group}/namespace`]];
      const isDisabled =
        kind === 'Kustomization' && (annotations[FLUX_DISABLED] ?? labels[FLUX_DISABLED]) === 'disabled';
      if (!name || isDisabled) continue;
      const found = await this.#find(object, { group, kind, name, namespace });
      if (found && !found.some((owner) => holds(owner, object))) continue;
      const target = `${kind.toLowerCase()} ${name}${namespace ? ` -n ${namespace}` : ''}`;
      const unseen = found ? '' : `, and remove the label ${group}/name`;
      return (
        `is reconciled by Flux ${kind} ${name}; ` +
        `release it with \`flux suspend ${target}\` and then \`flux delete ${target}\`${unseen}`
      );
    }
    return undefined;
  }

  /** Returns `undefined` if the owner cannot be looked up: it may be in another cluster, or forbidden to read. */
  #find(about: KubeObject, { group, kind, name, namespace }: Owner): Promise<LiveObject[] | undefined> {
    return cached(this.#owners, [about.cluster, kind, namespace, name].join(), () =>
      this.#requests
        .list(about, { group, kind }, { namespace, fields: { 'metadata.name': name } })
        .catch(fallbackOn([400, 403], undefined)),
    );
  }
}

function lists(application: LiveObject, { kind, namespace, name }: KubeObject): boolean {
  return listAt(application, 'status', 'resources').some(
    (entry) =>
      textAt(entry, 'kind') === kind &&
      textAt(entry, 'name') === name &&
      (textAt(entry, 'namespace') ?? '') === namespace,
  );
}

function holds(owner: LiveObject, { group, kind, namespace, name }: KubeObject): boolean {
  if (owner.kind !== 'Kustomization' || !valueAt(owner, 'status', 'inventory')) return true;
  const id = [namespace, name.replaceAll(':', '__'), group, kind].join('_');
  return listAt(owner, 'status', 'inventory', 'entries').some((entry) => textAt(entry, 'id') === id);
}
