import type { Reading } from '../context/load-context.ts';
import { mappedFolder } from '../remote/remote.ts';
import { Unread } from '../result/content.ts';

/** The tags of an OCI artifact that the files at hand stand for. */
const MOVING_TAGS = ['', 'HEAD', 'latest', 'main', 'master'];

/** Tideway downloads no OCI artifact but a chart. For a cluster, this throws if local files would stand for a pinned one. */
export function refusePinnedArtifact(url: string, revision: string, reading: Reading): void {
  if (!reading.options.live || MOVING_TAGS.includes(revision)) return;
  if (mappedFolder({ kind: 'git', url, revision }, reading)) return;
  throw new Unread(
    'unsupported-source',
    `its artifact is pinned to ${revision}, and the files at hand may differ; give its folder under \`repositories\` in tideway.yaml`,
  );
}
