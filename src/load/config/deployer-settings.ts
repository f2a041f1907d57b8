import { distinct } from '../../model/collections.ts';
import { listAt, recordAt, textAt, type JsonObject } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { DEFAULT_SETTINGS, type Settings } from '../../model/settings.ts';
import { parseValue } from '../yaml/documents.ts';
import type { Config } from './config.ts';

const HEALTH_KEY = 'resource.customizations.health.';

export function settingsOf({ argocd = {}, helm = {} }: Config, manifests: readonly Manifest[]): Settings {
  const [major = 0, minor = 0] = argocd.version?.replace('v', '').split('.').map(Number) ?? [];
  const checks = [argocd.healthChecks, ...manifests.map(healthChecksIn)].filter((kinds) => kinds !== undefined);
  const version = helm.version ?? DEFAULT_SETTINGS.helm.version;
  return {
    argocd: {
      version: argocd.version ? [major, minor] : DEFAULT_SETTINGS.argocd.version,
      ...(checks.length > 0 && { healthChecks: distinct(checks.flat()) }),
    },
    helm: {
      version,
      wait: helm.wait === false ? 'none' : helm.wait === 'legacy' || version === 3 ? 'legacy' : 'watcher',
      waitForJobs: helm.waitForJobs ?? DEFAULT_SETTINGS.helm.waitForJobs,
    },
  };
}

export function configuresArgoCd({ group, kind, name }: Manifest): boolean {
  return (kind === 'ConfigMap' && name === 'argocd-cm') || (kind === 'ArgoCD' && group === 'argoproj.io');
}

function healthChecksIn(manifest: Manifest): string[] | undefined {
  if (!configuresArgoCd(manifest)) return undefined;
  const { kind, body } = manifest;
  if (kind === 'ConfigMap') return checksInKeys(recordAt(body, 'data'));
  return [
    ...listAt(body, 'spec', 'resourceHealthChecks').map(
      (check) => `${textAt(check, 'group') ?? ''}/${textAt(check, 'kind') ?? ''}`,
    ),
    ...checksInKeys(recordAt(body, 'spec', 'extraConfig')),
    ...checksInText(textAt(body, 'spec', 'resourceCustomizations')),
  ];
}

function checksInKeys(data: JsonObject): string[] {
  const own = Object.keys(data).filter((key) => key.startsWith(HEALTH_KEY));
  return [
    ...own.map((key) => asGlob(key.slice(HEALTH_KEY.length).replace('_', '/'))),
    ...checksInText(textAt(data, 'resource.customizations')),
  ];
}

function checksInText(text = ''): string[] {
  return Object.entries(recordAt(parseValue(text))).flatMap(([key, entry]) =>
    textAt(entry, 'health.lua') === undefined ? [] : asGlob(key),
  );
}

/** A key with no group is a core kind, unless its wildcard can stand for the slash too. */
function asGlob(key: string): string {
  return key.includes('/') || key.includes('*') ? key : `/${key}`;
}
