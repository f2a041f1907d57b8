// An embedded cluster whose objects hold whatever status a test gives them.
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { diagnose } from '../../src/diagnose/diagnose.ts';
import { parseTargetArgument, resolveTargetArgument } from '../../src/diagnose/resolve-target.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { splitApiVersion } from '../../src/model/object.ts';
import { diagnosisLines } from '../../src/report/diagnosis.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { configOf } from '../manifests.ts';
import { definition, object, podSpec } from './stuck-states.ts';

const DEFINITIONS = [
  definition('example.com', 'Widget'),
  definition('argoproj.io', 'Application', { shortNames: ['app'] }, 'v1alpha1'),
  definition('argoproj.io', 'AppProject', {}, 'v1alpha1'),
  definition('kustomize.toolkit.fluxcd.io', 'Kustomization', { shortNames: ['ks'] }),
  definition('helm.toolkit.fluxcd.io', 'HelmRelease', {}, 'v2'),
  definition('source.toolkit.fluxcd.io', 'GitRepository'),
  definition('source.toolkit.fluxcd.io', 'Bucket'),
  definition('cert-manager.io', 'Certificate'),
  definition('cert-manager.io', 'Issuer'),
];

export class Scene {
  readonly clock = new VirtualClock();
  readonly cluster = new EmbeddedCluster(this.clock);
  rules = shippedRules();

  static async of(...objects) {
    const scene = new Scene();
    for (const each of [...DEFINITIONS, ...objects]) await scene.add(each);
    return scene;
  }

  async add(body, manager = 'kubectl') {
    const address = await this.addressOf(body);
    const live = await this.cluster.create(address, body, { manager });
    if (body.status && !live.status?.[Object.keys(body.status)[0]!])
      await this.cluster.patch(address, { status: body.status }, { subresource: 'status' });
    return live;
  }

  async delete(body, options = {}) {
    await this.cluster.delete(await this.addressOf(body), options);
  }

  withRules(yaml: string) {
    this.rules = [...shippedRules(), ...configOf(yaml).rules];
    return this;
  }

  /** `changes` replace methods of the cluster. */
  async why(target: string, changes = {}) {
    const methods = ['resolve', 'discover', 'get', 'list'].map((name) => [name, this.cluster[name].bind(this.cluster)]);
    const surroundings = {
      cluster: { ...Object.fromEntries(methods), ...changes },
      clock: this.clock,
      rules: this.rules,
    };
    const id = await resolveTargetArgument(surroundings, parseTargetArgument(target), 'default');
    const diagnosis = await this.clock.run(diagnose(surroundings, id));
    const text = diagnosisLines(diagnosis, coloursFor({}, {})).join('\n');

    return { ...diagnosis, texts: diagnosis.chain.map((link) => link.text), text };
  }

  private async addressOf({ apiVersion, kind, metadata }) {
    const type = await this.cluster.resolve({ ...splitApiVersion(apiVersion), kind });
    return { type: type!, namespace: metadata.namespace ?? 'default', name: metadata.name };
  }
}

export const conditions = (type, status, message = '', reason = '') => ({
  conditions: [{ type, status, message, reason }],
});

export const widget = (name, metadata = {}, rest = {}) => object('example.com/v1', 'Widget', name, rest, metadata);

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, extra = {}) => ({
  ownerReferences: [{ apiVersion, kind, name, uid, ...extra }],
});

/** A pod on a node, whose one container is in this state. */
export function podIn(name, container, { spec = {}, phase = 'Pending', metadata = {} } = {}) {
  const containerStatuses = [{ name: 'app', image: 'example.test/app:1', restartCount: 0, ...container }];
  return object(
    'v1',
    'Pod',
    name,
    { spec: podSpec({ nodeName: 'n1', ...spec }), status: { containerStatuses, phase } },
    metadata,
  );
}

export const held = (reason, message?) => ({ state: { waiting: { reason, message } } });

export const running = (workload) => ({
  ...workload,
  status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1, readyReplicas: 1 },
});
