import { connectByText } from '../../cluster/kube/connect.ts';
import type { Cluster } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { bytesIn, SECRETS } from '../../engine/ledger/secret-store.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { recordAt } from '../../model/json.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Composition } from '../api/types.ts';

const ACCOUNTS = knownType('v1', 'ServiceAccount');

/** A client that acts as one user. Clients with the same `id` may share a watch. */
export interface TenantClient {
  readonly id: string;
  readonly cluster: Cluster;
}

export async function readSecret(cluster: Cluster, namespace: string, name: string): Promise<LiveObject> {
  const secret = await cluster.get({ type: SECRETS, namespace, name });
  if (!secret) throw new Error(`Secret ${name} was not found`);
  return secret;
}

export async function kubeconfigOf(cluster: Cluster, { metadata, spec }: Composition): Promise<string> {
  const { name, key: stated } = spec.kubeConfig!.secretRef;
  const secret = await readSecret(cluster, metadata.namespace, name);
  const keys = Object.keys(recordAt(secret, 'data'));
  const key = stated ?? (keys.length === 1 ? keys[0]! : keys.includes('value') ? 'value' : 'kubeconfig');
  const bytes = bytesIn(secret, key);
  if (!bytes) throw new Error(`Secret ${name} has no key ${key}`);
  return bytes.toString();
}

/**
 * Provides the clients that act as a Composition's ServiceAccount or kubeconfig. The controller uses its own identity
 * only for ledgers, statuses and synthesizer pods.
 */
export class TenantClients {
  readonly #runtime: Runtime;
  readonly #trusted: readonly string[];
  /** The connection of each Composition to a remote cluster, by its UID. Equal kubeconfigs share one. */
  readonly #remotes = new Map<string, { id: string; cluster: Promise<Cluster> }>();

  constructor(runtime: Runtime, trusted: readonly string[]) {
    this.#runtime = runtime;
    this.#trusted = trusted;
    const closeAll = (): void => [...this.#remotes.keys()].forEach((uid) => this.release(uid));
    runtime.signal.addEventListener('abort', () => void runtime.drained().then(closeAll));
  }

  /** The client for the cluster that the Composition is in. */
  local({ metadata: { namespace }, spec: { serviceAccountName } }: Composition): TenantClient {
    const { cluster } = this.#runtime;
    if (serviceAccountName === undefined && this.#trusted.includes(namespace)) return { id: '', cluster };
    const id = `system:serviceaccount:${namespace}:${serviceAccountName ?? 'default'}`;
    return { id, cluster: cluster.as!(id) };
  }

  /** Like `local`, but throws if the ServiceAccount is missing, since a RoleBinding can outlive its account. */
  async verified(composition: Composition): Promise<TenantClient> {
    const [{ namespace }, name = 'default'] = [composition.metadata, composition.spec.serviceAccountName];
    if (name !== 'default' && !(await this.#runtime.cluster.get({ type: ACCOUNTS, namespace, name }))) {
      throw new Error(`ServiceAccount ${name} was not found`);
    }
    return this.local(composition);
  }

  /** The client for the cluster that the Composition deploys to. */
  async target(composition: Composition): Promise<TenantClient> {
    const home = await this.verified(composition);
    const { metadata, spec } = composition;
    if (!spec.kubeConfig) return home;
    const kubeconfig = await kubeconfigOf(home.cluster, composition);
    const id = digestOf(kubeconfig);
    if (this.#remotes.get(metadata.uid)?.id !== id) this.release(metadata.uid);
    const shared = [...this.#remotes.values()].find((each) => each.id === id);
    const remote = shared ?? { id, cluster: connectByText(kubeconfig, `Secret ${spec.kubeConfig.secretRef.name}`) };
    this.#remotes.set(metadata.uid, remote);
    return { id, cluster: this.#runtime.guard(await remote.cluster) };
  }

  /** Closes a Composition's connection to a remote cluster, unless others use it. */
  release(uid: string): void {
    const remote = this.#remotes.get(uid);
    this.#remotes.delete(uid);
    if (!remote || [...this.#remotes.values()].includes(remote)) return;
    remote.cluster.then((open) => open.close()).catch(() => undefined);
  }
}
