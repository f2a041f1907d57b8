// What other people and controllers do to the cluster between two runs.
import { hasStatus, type Cluster } from '../../src/cluster/port.ts';
import type { Random, Theme } from './generate.ts';
import { claimSpec, crdOf, VERSION_SETS, type Names } from './items.ts';
import { addressOf, keyOf, type Snapshot } from './snapshot.ts';

/** Gives what it did, or nothing if it found no object to do it to. */
type Act = () => Promise<string | undefined>;

export class Rivals {
  gadgetVersions = VERSION_SETS[0];
  #made = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly names: Names,
    private readonly themes: readonly Theme[],
  ) {}

  async installGadgets(versions = this.gadgetVersions): Promise<void> {
    const crd = crdOf(this.names.gadgets, 'Gadget', versions);
    await this.cluster.apply(addressOf(crd), crd, { manager: 'platform' });
    this.gadgetVersions = versions;
  }

  /** Does one thing that suits the history's themes, and says what. */
  async act(snapshot: Snapshot, random: Random): Promise<string | undefined> {
    const acts = this.#actsOn(snapshot, random);
    const byTheme: Record<Theme, Act[]> = {
      statefulSets: [acts.keepClaim, acts.scale],
      recreation: [acts.addDependent],
      namespaces: [acts.addToNamespace, acts.addToNamespace],
      widgets: [acts.addWidget, acts.addDependent],
      gadgets: [acts.changeGadgetVersions, acts.overwrite],
      hooks: [acts.addDependent],
      rivals: [acts.overwrite, acts.overwrite, acts.inject, acts.inject, acts.scale, acts.remove],
      owners: [acts.addDependent, acts.addDependent, acts.addDependent, acts.addOwner],
      charts: [],
    };
    const act = random.pick([acts.keep, acts.unkeep, ...this.themes.flatMap((theme) => byTheme[theme])]);
    // Others make mistakes too, such as dropping a stored version or editing an immutable ConfigMap.
    return act().catch((error) => (hasStatus(error, 404, 422) ? undefined : Promise.reject(error)));
  }

  #actsOn(snapshot: Snapshot, { between, chance, pick }: Random) {
    const { cluster, names } = this;
    const objects = [...snapshot.keys()].sort().map((key) => snapshot.get(key));
    const ofKind = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
    const withOne = (candidates: any[], act: (live: any) => Promise<string | undefined>) => async () =>
      candidates.length > 0 ? act(pick(candidates)) : undefined;
    const patch = async (live: any, manager: string, body: any, subresource?: 'scale') => {
      await cluster.patch(addressOf(live), body, { manager, subresource });
      return `${manager} patches ${keyOf(live)} with ${JSON.stringify(body)}`;
    };
    const keepAnnotation = () => pick([{ 'tideway.dev/keep': 'true' }, { 'helm.sh/resource-policy': 'keep' }]);
    const keep = (live: any) => patch(live, 'kubectl-annotate', { metadata: { annotations: keepAnnotation() } });
    const plainBody = () =>
      pick([
        { apiVersion: 'v1', kind: 'ConfigMap' },
        { apiVersion: 'v1', kind: 'Secret' },
        { apiVersion: 'v1', kind: 'PersistentVolumeClaim', spec: claimSpec() },
      ]);
    const create = async (body: any, namespace: string, owners: any[] = []) => {
      const annotations = chance(30) ? keepAnnotation() : undefined;
      const metadata = {
        name: `theirs${++this.#made}`,
        namespace,
        annotations,
        ownerReferences: owners.map(reference),
      };
      const object = { ...body, metadata };
      await cluster.create(addressOf(object), object, { manager: 'operator' });
      const ownedBy = owners.map((owner) => `, owned by ${keyOf(owner)}`).join('');
      return `operator creates ${keyOf(object)}${ownedBy}${annotations ? `, with ${JSON.stringify(annotations)}` : ''}`;
    };
    const owners = ofKind('ConfigMap', 'Secret', 'Deployment', 'StatefulSet', 'Job', 'Widget', 'Gadget');
    const besides = (live: any) =>
      owners.filter((other) => other !== live && other.metadata.namespace === live.metadata.namespace);

    return {
      keep: withOne(
        objects.filter(({ kind }) => kind !== 'Pod'),
        keep,
      ),
      unkeep: withOne(
        objects.filter(({ metadata }) => metadata.annotations?.['tideway.dev/keep']),
        (live) => patch(live, 'kubectl-annotate', { metadata: { annotations: { 'tideway.dev/keep': null } } }),
      ),
      keepClaim: withOne(ofKind('PersistentVolumeClaim'), keep),
      remove: withOne(ofKind('ConfigMap', 'Deployment'), async (live) => {
        await cluster.delete(addressOf(live));
        return `kubectl deletes ${keyOf(live)}`;
      }),
      scale: withOne(ofKind('Deployment', 'StatefulSet'), (live) =>
        patch(live, pick(['autoscaler', 'kubectl']), { spec: { replicas: between(1, 3) } }, 'scale'),
      ),
      overwrite: withOne(ofKind('ConfigMap', 'Widget', 'Gadget'), (live) => {
        const data = { [pick(['setting', 'caBundle', 'tls.caBundle'])]: 'theirs' };
        const spec = pick([{ size: 99 }, { caBundle: btoa('theirs') }]);
        return patch(live, pick(['kubectl-patch', 'cainjector']), live.kind === 'ConfigMap' ? { data } : { spec });
      }),
      inject: withOne(ofKind('ValidatingWebhookConfiguration'), async (live) => {
        const [webhook] = live.webhooks;
        const webhooks = [{ ...webhook, clientConfig: { ...webhook.clientConfig, caBundle: btoa('injected') } }];
        await patch(live, 'cainjector', { webhooks });
        return `cainjector injects a caBundle into ${keyOf(live)}`;
      }),
      addDependent: withOne(owners, (owner) => {
        const second = chance(20) && besides(owner).length > 0 ? [pick(besides(owner))] : [];
        return create(plainBody(), owner.metadata.namespace, [owner, ...second]);
      }),
      // An owner with no owner of its own makes no cycle.
      addOwner: withOne(ofKind('ConfigMap'), (live) =>
        withOne(
          besides(live).filter(({ metadata }) => !metadata.ownerReferences),
          (owner) => patch(live, 'operator', { metadata: { ownerReferences: [reference(owner)] } }),
        )(),
      ),
      addToNamespace: withOne(ofKind('Namespace'), () => create(plainBody(), names.data)),
      addWidget: withOne(ofKind('Widget'), ({ apiVersion }) => create({ apiVersion, kind: 'Widget' }, names.home)),
      changeGadgetVersions: async () => {
        await this.installGadgets(pick(VERSION_SETS));
        return `platform gives Gadget the versions ${this.gadgetVersions}`;
      },
    } satisfies Record<string, Act>;
  }
}

function reference({ apiVersion, kind, metadata: { name, uid } }: any) {
  return { apiVersion, kind, name, uid };
}
