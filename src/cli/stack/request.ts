import { requestFromSource, type RenderedRequest } from '../../app/request.ts';
import type { Site } from '../../engine/site.ts';
import type { StackId } from '../../model/stack.ts';
import type { ChangeFlags, StackFlags } from '../options/stack.ts';
import { printWarning } from '../terminal/output.ts';

/** The request that the flags of `plan` and `apply` describe. It prints the warnings of the render. */
export async function requestFor(
  site: Site,
  id: StackId,
  flags: StackFlags & ChangeFlags,
  signal?: AbortSignal,
): Promise<RenderedRequest> {
  const { filename: paths, follow = false, rules, root, values, set, repo, version } = flags;
  const source = { paths, namespace: id.namespace, release: id.name, follow, rules, root, values, set, repo, version };
  const rendered = await requestFromSource(site, id, source, { ...flags, signal });
  for (const warning of rendered.warnings) printWarning(warning);
  return rendered;
}
