import { misfitsIn, type Misfit } from '../../kube/crd-schema.ts';
import { servedVersionsOf } from '../../kube/crd.ts';
import { anyOf, type Content } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';

export function servedVersion(version: string): Content {
  return { name: `the served version ${version}`, isIn: ({ body }) => servedVersionsOf(body).includes(version) };
}

/** In an update, a custom resource needs the revision of its CRD that serves its version and declares its fields. */
export function definitionNeeds(builder: NeedsBuilder, subject: KubeObject, definitions: readonly KubeObject[]): void {
  const [crd] = definitions;
  const former = crd && builder.formerOf(crd);
  if (!former || builder.isLeaving(subject) || builder.isLeaving(crd)) return;
  const base = { subject, to: 'apply', ...anyOf(definitions, 'ready') } as const;
  const earlier = builder.formerOf(subject);
  const version = servedVersion(subject.version);
  const wasServed = version.isIn(former);
  // If the old object had a version that the old CRD lacks, the cluster has its CRD from elsewhere.
  if (!wasServed && earlier?.version === subject.version) return;
  if (!wasServed || !definitions.some(version.isIn)) {
    const at = { object: subject, path: ['apiVersion'] };
    const reason = byKubernetes('The API server takes only the versions that the CRD on the cluster serves.', at);
    if (servedVersionsOf(crd.body).length > 0) builder.need({ ...base, role: 'kind', content: version, reason });
    return;
  }

  // Of several manifests of one CRD, it is not known which the cluster has.
  if (definitions.length > 1) return;
  const [before, after] = [former, crd].map(({ body }) => misfitsIn(subject.body, body, subject.version));
  const tolerated = earlier ? misfitsIn(earlier.body, former.body, earlier.version) : [];
  const added = before!.find((misfit) => !covers(after!, misfit) && !covers(tolerated, misfit));
  const dropped = after!.find((misfit) => !covers(before!, misfit));
  for (const misfit of [added, dropped].filter((one) => one !== undefined)) {
    const field = misfit.path.join('.');
    const isField = misfit.lacks === 'field';
    const content: Content = {
      name: isField ? `the field ${field}` : `that value of ${field}`,
      isIn: ({ body }) => !covers(misfitsIn(subject.body, body, subject.version), misfit),
      guess: isField && misfit === dropped ? refusalOf(field) : undefined,
    };
    const because = isField
      ? 'A field that the CRD on the cluster lacks fails a server-side apply, and is lost in any other.'
      : 'The API server refuses a value that the CRD on the cluster does not list.';
    builder.need({ ...base, content, reason: byKubernetes(because, { object: subject, path: misfit.path }) });
  }
}

/** Whether one of the misfits is at that path or above it. */
function covers(misfits: readonly Misfit[], { path }: Misfit): boolean {
  return misfits.some((misfit) => misfit.path.every((step, index) => step === path[index]));
}

function refusalOf(field: string): Content['guess'] {
  return {
    claim: `The deployer is taken to apply on the server, which refuses ${field} where another apply would drop it.`,
    settle: `Remove ${field}, which the new CRD no longer has.`,
  };
}
