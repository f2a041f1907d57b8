import type { Path } from '../../model/json.ts';

/** What is wrong with one field of a PodCliqueSet or a ClusterTopologyBinding. */
export interface CliqueFault {
  readonly path: Path;
  readonly message: string;
}
