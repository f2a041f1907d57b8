import { finalizersOf } from '../../kube/finalizers.ts';
import { APPLICATION, HELM_RELEASE, IN_CLUSTER } from '../../kube/gitops-types.ts';
import { cached } from '../../model/collections.ts';
import { listAt, textAt, valueAt, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Rule } from './rule.ts';

export const SUBSCRIPTION = 'Subscription.operators.coreos.com';

/** Every rule about an installer asks. */
const installed = new WeakMap<KubeObject, readonly string[]>();

/** Lists the charts or packages that an object installs, by the last segment of their names. */
export function installedBy(object: KubeObject): readonly string[] {
  return cached(installed, object, () => namesIn(object).flatMap((name) => (name ? [lastSegmentOf(name)] : [])));
}

/** Lists the sources of an Application that name a chart. */
export function chartSourcesOf({ body }: KubeObject): { chart: string; source: Json | undefined }[] {
  return [valueAt(body, 'spec', 'source'), ...listAt(body, 'spec', 'sources')].flatMap((source) => {
    const chart = textAt(source, 'chart');
    return chart ? { chart: lastSegmentOf(chart), source } : [];
  });
}

/** Names the cluster that an object is in or, for an installer, the one that it installs to. The own one has no name. */
export function destinationOf({ type, body, cluster = '' }: KubeObject): string {
  if (type === HELM_RELEASE) return textAt(body, 'spec', 'kubeConfig', 'secretRef', 'name') ?? cluster;
  if (type !== APPLICATION) return cluster;
  const destination = textAt(body, 'spec', 'destination', 'name') || textAt(body, 'spec', 'destination', 'server');
  return !destination || IN_CLUSTER.test(destination) ? cluster : destination;
}

function lastSegmentOf(name: string): string {
  return name.slice(name.lastIndexOf('/') + 1);
}

/** Whether deleting an Application also deletes its objects, which it does only with Argo CD's resources finalizer. */
export function cascades(application: KubeObject | undefined): boolean {
  const finalizers = application ? finalizersOf(application.body) : [];
  return !application || finalizers.some((name) => name.startsWith('resources-finalizer.argocd.argoproj.io'));
}

/** Whether deleting an object removes what a rule says that it brings. */
export function removesProvided(provider: KubeObject, { provides }: Rule): boolean {
  return !!provides?.owned && (provider.type !== APPLICATION || cascades(provider));
}

function namesIn(object: KubeObject): (string | undefined)[] {
  const { type, body } = object;
  switch (type) {
    case HELM_RELEASE:
      // A chartRef names an OCIRepository or a HelmChart, which is called after its chart by convention.
      return [textAt(body, 'spec', 'chart', 'spec', 'chart') ?? textAt(body, 'spec', 'chartRef', 'name')];
    case APPLICATION:
      return chartSourcesOf(object).map(({ chart }) => chart);
    case SUBSCRIPTION:
      return [textAt(body, 'spec', 'name')];
    default:
      return [];
  }
}
