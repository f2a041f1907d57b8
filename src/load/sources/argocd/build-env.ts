import { textAt, type Json } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';

/** Replaces Argo CD's build variables. As there, `$$` is a dollar sign and an unknown variable is empty. */
export function expanderOf(application: Manifest, source: Json): (text: string) => string {
  const revision = textAt(source, 'targetRevision') ?? 'HEAD';
  const variables: Readonly<Record<string, string | undefined>> = {
    ARGOCD_APP_NAME: application.name,
    ARGOCD_APP_NAMESPACE: textAt(application.body, 'spec', 'destination', 'namespace'),
    ARGOCD_APP_PROJECT_NAME: textAt(application.body, 'spec', 'project'),
    ARGOCD_APP_SOURCE_PATH: textAt(source, 'path'),
    ARGOCD_APP_SOURCE_REPO_URL: textAt(source, 'repoURL'),
    ARGOCD_APP_SOURCE_TARGET_REVISION: revision,
    // The commit is not known before a change is merged, and must not make every object differ between revisions.
    ARGOCD_APP_REVISION: '0'.repeat(40),
    ARGOCD_APP_REVISION_SHORT: '0'.repeat(7),
    ARGOCD_APP_REVISION_SHORT_8: '0'.repeat(8),
  };
  return (text) =>
    text.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (all, braced?: string, bare?: string) =>
      all === '$$' ? '$' : (textAt(variables, braced ?? bare ?? '') ?? ''),
    );
}
