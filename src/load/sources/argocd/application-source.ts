import { join } from 'node:path';
import semver from 'semver';
import { textAt, toJsonText, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { checkoutOf } from '../../files/files.ts';
import { commitOf } from '../../git/commands.ts';
import { UnreadSource } from '../../result/errors.ts';
import type { ParentStack, Repository } from '../source.ts';

export interface AppSource {
  readonly application: Manifest;
  readonly source: JsonObject;
  readonly sources: readonly JsonObject[];
  readonly parent: ParentStack;
  readonly cluster: string | undefined;
  /** The commit or the chart version that the source resolves to, where that is needed and known. */
  readonly resolvedRevision?: string;
}

/** `check` uses this placeholder, since the commit is unknown before a merge and must not make every object differ. */
const NO_COMMIT = '0'.repeat(40);

/** On a deploy, resolves `$ARGOCD_APP_REVISION` for a source that uses it. Throws if it is not known. */
export async function revisionOf({ source, parent }: AppSource, repository?: Repository): Promise<string | undefined> {
  if (!parent.context.options.live || !/\$\{?ARGOCD_APP_REVISION/.test(toJsonText(source))) return undefined;
  const target = textAt(source, 'targetRevision') ?? '';
  if (repository ? /^[0-9a-f]{40}$/.test(target) : semver.valid(target)) return target;
  const top = repository && checkoutOf(repository.path);
  const commit = top && top === repository.path && (await commitOf(join(top, '.git'), 'HEAD'));
  if (commit) return commit;
  throw new UnreadSource(
    'unsupported-source',
    'it uses $ARGOCD_APP_REVISION, which is not known here; give a full commit or an exact version as targetRevision',
  );
}

/** Replaces Argo CD's build variables. As there, `$$` is a dollar sign and an unknown variable is empty. */
export function expanderOf({ application, source, resolvedRevision = NO_COMMIT }: AppSource): (text: string) => string {
  const revision = textAt(source, 'targetRevision') ?? 'HEAD';
  const variables: Readonly<Record<string, string | undefined>> = {
    ARGOCD_APP_NAME: application.name,
    ARGOCD_APP_NAMESPACE: textAt(application.body, 'spec', 'destination', 'namespace'),
    ARGOCD_APP_PROJECT_NAME: textAt(application.body, 'spec', 'project'),
    ARGOCD_APP_SOURCE_PATH: textAt(source, 'path'),
    ARGOCD_APP_SOURCE_REPO_URL: textAt(source, 'repoURL'),
    ARGOCD_APP_SOURCE_TARGET_REVISION: revision,
    ARGOCD_APP_REVISION: resolvedRevision,
    ARGOCD_APP_REVISION_SHORT: resolvedRevision.slice(0, 7),
    ARGOCD_APP_REVISION_SHORT_8: resolvedRevision.slice(0, 8),
  };
  return (text) =>
    text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (all, braced?: string, bare?: string) =>
      all === '$$' ? '$' : (textAt(variables, braced ?? bare ?? '') ?? ''),
    );
}
