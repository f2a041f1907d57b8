import type { Change } from '../engine/diff/changes.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { placeOf } from './chain.ts';
import { plain, type Colours } from './terminal.ts';

export function rejectionLines(changes: readonly Change[], colours: Colours): string[] {
  const lines = changes.map(({ life: { object }, rejection }) => {
    const what = plain(`${fullNameOf(object)}: ${rejection}`);
    return `${colours.red('rejected')}: ${what}  ${colours.cyan(plain(placeOf(object.origin)))}`;
  });
  // The run itself decides on a deletion again, so skipping the dry run would not get past that.
  const isByServer = changes.some(({ cascade }) => !cascade?.length);
  return isByServer ? [...lines, 'If a hook or an earlier step clears the way, pass --skip-dry-run.'] : lines;
}

export function rejectionJson(changes: readonly Change[]): unknown[] {
  return changes.map(({ life: { object }, rejection: message }) => {
    return { kind: 'rejected', message, objects: [identityOf(object)], ...object.origin };
  });
}
