import type { Address, ApplyOptions } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import type { Body } from './request-body.ts';

export interface ApplyCall extends Pick<ApplyOptions, 'force' | 'dryRun'> {
  readonly object: KubeObject;
  readonly address: Address;
  readonly body: Body;
  /** The object whose UID is the write's precondition. Without one, the write may only create. */
  readonly live: LiveObject | undefined;
  readonly isAutoscaled: boolean;
  /** Another object has just given up what this one asks for, which a quota or a webhook may not have seen yet. */
  readonly followsHolder?: boolean;
  readonly isTeardown?: boolean;
}

export interface ApplyResponse {
  readonly live: LiveObject;
  readonly ceded: readonly UnappliedField[];
}
