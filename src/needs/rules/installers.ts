import { finalizersOf } from '../../kube/finalizers.ts';
import { APPLICATION, HELM_RELEASE } from '../../kube/gitops-types.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Rule } from './rule.ts';

/** Lists the charts or packages that an object installs, by the last segment of their names. */
export function installedBy({ type, body }: KubeObject): string[] {
  return namesIn(type, body).flatMap((name) => (name ? [name.slice(name.lastIndexOf('/') + 1)] : []));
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

function namesIn(type: string, body: KubeObject['body']): (string | undefined)[] {
  switch (type) {
    case HELM_RELEASE:
      // A chartRef names an OCIRepository or a HelmChart, which is called after its chart by convention.
      return [textAt(body, 'spec', 'chart', 'spec', 'chart') ?? textAt(body, 'spec', 'chartRef', 'name')];
    case APPLICATION:
      return [valueAt(body, 'spec', 'source'), ...listAt(body, 'spec', 'sources')].map((s) => textAt(s, 'chart'));
    case 'Subscription.operators.coreos.com':
      return [textAt(body, 'spec', 'name')];
    default:
      return [];
  }
}
