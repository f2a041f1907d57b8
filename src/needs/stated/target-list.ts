import type { NeededState } from '../../model/need.ts';

/** One entry of a needs annotation: `[N of ]Kind[.group]/[namespace/]name[ exists|ready|gone]`. */
interface NeedTarget {
  readonly text: string;
  readonly count?: number;
  readonly kind: string;
  readonly group?: string;
  readonly namespace?: string;
  readonly name: string;
  readonly state: Exclude<NeededState, 'admitted'>;
}

const TARGET =
  /^(?:([1-9]\d{0,8})\s+of\s+)?([A-Za-z][\w-]*)(?:\.([\w.-]+))?\/(?:([^\s/]+)\/)?([^\s/]+)(?:\s+(exists|ready|gone))?$/;

export const TARGET_SYNTAX = '[N of ]Kind[.group]/[namespace/]name[ exists|ready|gone]';

export function parseTarget(text: string): NeedTarget | undefined {
  const [, count, kind, group, namespace, name, state = 'ready'] = TARGET.exec(text) ?? [];
  if (kind === undefined || name === undefined) return undefined;
  const number = count ? Number(count) : undefined;
  return { text, count: number, kind, group, namespace, name, state: state as NeedTarget['state'] };
}
