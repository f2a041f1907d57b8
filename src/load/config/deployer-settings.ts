import type { SnapshotData } from '../../kube/snapshot/snapshot.ts';
import { distinct } from '../../model/collections.ts';
import { listAt, recordAt, textAt, type JsonObject } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { DEFAULT_SETTINGS, type Settings } from '../../model/settings.ts';
import { parseValue } from '../yaml/documents.ts';
import type { Config } from './config.ts';

const HEALTH_KEY = 'resource.customizations.health.';

/** tideway.yaml counts first, then Argo CD's configuration among the manifests, and then that on the cluster. */
export function settingsOf(
  { argocd = {}, helm = {} }: Config,
  manifests: readonly Manifest[],
  running: SnapshotData['argocd'] = {},
): Settings {
  const stated = argocd.version ?? running.version;
  const [major = 0, minor = 0] = stated?.replace('v', '').split('.').map(Number) ?? [];
  const configs = manifests.filter(configuresArgoCd);
  const found = configs.length > 0 ? healthSettingsIn(configs) : running;
  const healthChecks = distinct([...(argocd.healthChecks ?? []), ...(found.healthChecks ?? [])]);
  const version = helm.version ?? DEFAULT_SETTINGS.helm.version;
  return {
    argocd: {
      version: stated ? [major, minor] : DEFAULT_SETTINGS.argocd.version,
      ...((argocd.healthChecks || found.healthChecks) && { healthChecks }),
      ...(found.awaitsSync && { awaitsSync: true }),
    },
    helm: {
      version,
      wait: helm.wait === false ? 'none' : helm.wait === 'legacy' || version === 3 ? 'legacy' : 'watcher',
      waitForJobs: helm.waitForJobs ?? DEFAULT_SETTINGS.helm.waitForJobs,
    },
  };
}

/** Takes the manifests for which `configuresArgoCd` holds. */
export function healthSettingsIn(configs: readonly Manifest[]): { healthChecks: string[]; awaitsSync?: true } {
  const checks = configs.flatMap(healthChecksIn);
  const healthChecks = distinct(checks.map(({ kinds }) => kinds));
  return { healthChecks, ...(checks.some(readsSync) && { awaitsSync: true }) };
}

export function configuresArgoCd({ group, kind, name }: Manifest): boolean {
  return (kind === 'ConfigMap' && name === 'argocd-cm') || (kind === 'ArgoCD' && group === 'argoproj.io');
}

/** A custom health check: a glob over `group/Kind`, and its Lua. */
interface HealthCheck {
  readonly kinds: string;
  readonly script: string;
}

function healthChecksIn({ kind, body }: Manifest): HealthCheck[] {
  if (kind === 'ConfigMap') return checksInKeys(recordAt(body, 'data'));
  return [
    ...listAt(body, 'spec', 'resourceHealthChecks').map((check) => ({
      kinds: `${textAt(check, 'group') ?? ''}/${textAt(check, 'kind') ?? ''}`,
      script: textAt(check, 'check') ?? '',
    })),
    ...checksInKeys(recordAt(body, 'spec', 'extraConfig')),
    ...checksInText(textAt(body, 'spec', 'resourceCustomizations')),
  ];
}

function checksInKeys(data: JsonObject): HealthCheck[] {
  const own = Object.keys(data).filter((key) => key.startsWith(HEALTH_KEY));
  return [
    ...own.map((key) => ({
      kinds: asGlob(key.slice(HEALTH_KEY.length).replace('_', '/')),
      script: textAt(data, key) ?? '',
    })),
    ...checksInText(textAt(data, 'resource.customizations')),
  ];
}

function checksInText(text = ''): HealthCheck[] {
  return Object.entries(recordAt(parseValue(text))).flatMap(([key, entry]) => {
    const script = textAt(entry, 'health.lua');
    return script === undefined ? [] : { kinds: asGlob(key), script };
  });
}

/** The check in Argo CD's manual only copies the child's health. Many teams also have it wait for the child's sync. */
function readsSync({ kinds, script }: HealthCheck): boolean {
  return kinds === 'argoproj.io/Application' && /\.(sync|operationState)\b/.test(script.replace(/--.*/g, ''));
}

/** A key with no group is a core kind, unless its wildcard can stand for the slash too. */
function asGlob(key: string): string {
  return key.includes('/') || key.includes('*') ? key : `/${key}`;
}
