import { knownType } from '../../controller-runtime/resource-types.ts';
import { conventionalPlural } from '../../kube/built-in-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { identityOfLive, type LiveObject } from '../../kube/live-object.ts';
import {
  describeMissingKey,
  hasOperatorMetadata,
  keysAwaitedBy,
  keysIn,
  type KeyReference,
} from '../../kube/pod-keys.ts';
import { textsAt, type Json } from '../../model/json.ts';
import { keyOf, nameOf, type Identity, type KubeObject } from '../../model/object.ts';
import { runsAsHook, workloadOf } from '../../model/workload.ts';
import { NeedsBuilder } from '../../needs/builder/needs-builder.ts';
import { Rbac } from '../../needs/kubernetes/rbac.ts';
import { reach, type Progress } from '../../prove/progress.ts';
import type { Requests } from '../clients/requests.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { LONG_GRACE_PERIOD, SHORT_GRACE_PERIOD } from './pod-failure-rules.ts';

interface MissingKey {
  /** Such as `Secret db has no key pasword`. */
  readonly text: string;
  readonly reference: KeyReference;
  readonly source: LiveObject;
}

/** The field managers of Kubernetes and of deployers. Any other may be an operator's. */
const PLAIN_MANAGER = /^(kubectl.*|helm.*|tideway.*|argocd.*|kustomize-controller|kapp|before-first-apply)$/;
const REREAD_AFTER = 900;

/** Finds the keys of Secrets and ConfigMaps that a run's pods wait for, and what may still write them. */
export class MissingKeys {
  readonly #requests: Requests;
  readonly #prepared: PreparedRun;
  readonly #progress: Progress;
  readonly #reads = new Map<string, { at: number; source: Promise<LiveObject | undefined> }>();
  /** A key that was found is not looked for again, so that pods which are merely slow to start cost one read. */
  readonly #found = new Set<string>();
  #stack: { builder: NeedsBuilder; rbac: Rbac } | undefined;

  constructor(requests: Requests, prepared: PreparedRun, progress: Progress) {
    this.#requests = requests;
    this.#prepared = prepared;
    this.#progress = progress;
  }

  /** How long a key may stay missing. An operator that no rule describes may act some time after it reports ready. */
  get gracePeriod(): number {
    return this.#prepared.revision.entries.some(({ object }) => isCustom(object))
      ? LONG_GRACE_PERIOD
      : SHORT_GRACE_PERIOD;
  }

  /** A Secret or a ConfigMap that is absent or cannot be read gives no missing key. */
  async of(workload: KubeObject, pod: LiveObject): Promise<MissingKey[]> {
    const missing = keysAwaitedBy(pod).map(async (reference) => {
      const { kind, name, key, usedAs } = reference;
      const id = { cluster: workload.cluster, group: '', kind, namespace: workload.home, name };
      const sought = [keyOf(id), key, usedAs].join();
      const source = this.#found.has(sought) ? undefined : await this.#read(id);
      if (!source) return [];
      const keys = keysIn(source, reference);
      if (!keys.includes(key))
        return { text: `${nameOf(id)} ${describeMissingKey(reference, keys)}`, reference, source };
      this.#found.add(sought);
      return [];
    });
    return (await Promise.all(missing)).flat();
  }

  /** Whether an operator, or a step of the run that does not wait for the `stuck` workloads, may yet write the key. */
  mayBeSupplied(workload: KubeObject, missing: MissingKey, stuck: ReadonlySet<KubeObject>): boolean {
    if (isOperated(missing) || this.#hasWriter(workload, missing, stuck)) return true;
    const { plan, network } = this.#prepared.layout;
    const withheld = plan.lifecycles.flatMap(({ object, ready }) => (stuck.has(object) ? (ready ?? []) : []));
    const reachable = reach(network, new Set(withheld));
    const sourceKey = keyOf(identityOfLive(missing.source, workload.cluster));
    return plan.lifecycles.some(({ object, applied, ready = applied }) => {
      const isToCome = !stuck.has(object) && reachable.has(applied) && !this.#progress.has(ready);
      return isToCome && (object.key === sourceKey || mayCallApi(object));
    });
  }

  /** Looks in the stack for what a rule says provides the object, and for a controller with the right to write it. */
  #hasWriter(workload: KubeObject, { reference: { kind, name } }: MissingKey, stuck: ReadonlySet<KubeObject>): boolean {
    const { builder, rbac } = (this.#stack ??= this.#indexStack());
    if (builder.provisions.ofObject(workload, kind, name, workload.home).length > 0) return true;
    const covers = (rule: Json): boolean => {
      const names = textsAt(rule, 'resourceNames');
      const isOfKind = textsAt(rule, 'resources').some((each) => each === '*' || each === conventionalPlural(kind));
      return isOfKind && (names.length === 0 || names.includes(name));
    };
    return builder.index.workloads
      .filter(({ object }) => !stuck.has(object) && !runsAsHook(object))
      .flatMap((other) => rbac.grantsOf(other))
      .filter(({ binding }) => binding.namespace === '' || binding.namespace === workload.home)
      .some((grant) => grant.roles.length === 0 || rbac.writeRulesOf(grant).some(covers));
  }

  #indexStack(): { builder: NeedsBuilder; rbac: Rbac } {
    const { entries, rules } = this.#prepared.revision;
    const objects = entries.filter(({ tombstone }) => !tombstone).map(({ object }) => object);
    const builder = new NeedsBuilder(objects, { rules: [...this.#requests.clients.rules, ...rules] });
    return { builder, rbac: new Rbac(builder.index) };
  }

  #read(id: Identity): Promise<LiveObject | undefined> {
    const [at, last] = [this.#requests.clients.clock.now(), this.#reads.get(keyOf(id))];
    if (last && at - last.at < REREAD_AFTER) return last.source;
    const type = knownType('v1', id.kind);
    const source = this.#requests
      .send((cluster) => cluster.get({ type, ...id }), { about: id, brief: true })
      .catch(() => undefined);
    this.#reads.set(keyOf(id), { at, source });
    return source;
  }
}

/** Whether the object shows a sign that some controller fills it in. An empty one is taken for a placeholder. */
function isOperated({ source }: MissingKey): boolean {
  return (
    hasOperatorMetadata(source) ||
    keysIn(source, { usedAs: 'file' }).length === 0 ||
    (source.metadata.managedFields ?? []).some(({ manager }) => !PLAIN_MANAGER.test(manager))
  );
}

/** A custom resource has an operator behind it. A server under the default account is taken to have no rights. */
function mayCallApi(object: KubeObject): boolean {
  return isCustom(object) || runsAsHook(object) || (workloadOf(object)?.account ?? 'default') !== 'default';
}
