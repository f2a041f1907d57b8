import type { Change } from '../engine/preview/changes.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { placeOf } from './chain.ts';
import { plain, type Colours } from './terminal.ts';

export function rejectionLines(changes: readonly Change[], colours: Colours): string[] {
  const lines = changes.map(({ life: { object }, rejection }) => {
    const what = plain(`${fullNameOf(object)}: ${rejection}`);
    return `${colours.red('rejected')}: ${what}  ${colours.cyan(plain(placeOf(object.origin)))}`;
  });
  return lines.length > 0 ? [...lines, 'If a hook or an earlier step clears the way, pass --skip-dry-run.'] : [];
}

export function rejectionJson(changes: readonly Change[]): unknown[] {
  return changes.map(({ life: { object }, rejection: message }) => {
    return { kind: 'rejected', message, objects: [identityOf(object)], ...object.origin };
  });
}
