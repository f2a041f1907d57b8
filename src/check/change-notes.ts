// What a change did to the part of the input that cannot be read.
import { distinct, groupBy } from '../model/collections.ts';
import { toJsonText } from '../model/json.ts';
import type { Note } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { objectsIn, stacksByObject, type Stack } from '../model/stack.ts';
import { originOfFinding, type Finding } from './findings/finding.ts';
import { isFault } from './phases/symptoms.ts';

/** Identifies a note in every revision, wherever its line has moved. */
function subjectOf({ object, origin, message }: Note): string {
  return object?.key ?? origin?.file ?? message;
}

/**
 * Marks each unread source as new or unchanged, and names its files that differ. `changedIn` gives those among a note's
 * own files. The manifest that declares the source counts too, if it now asks for something else.
 */
export function compareUnread(
  unread: readonly Note[],
  earlier: readonly Note[],
  changedIn: (note: Note) => readonly string[],
): Note[] {
  const bySubject = groupBy(earlier, subjectOf);
  const requestOf = ({ message, object }: Note): string => toJsonText([message, object?.body.spec]);
  return unread.map((note) => {
    const formers = bySubject.get(subjectOf(note))?.filter(({ code }) => code === note.code) ?? [];
    if (formers.length === 0) return { ...note, change: 'new', changedFiles: changedIn(note) };
    const files = distinct([note, ...formers].flatMap(changedIn));
    const asksAnew = files.length === 0 && !formers.some((former) => requestOf(former) === requestOf(note));
    return { ...note, change: 'unchanged', changedFiles: asksAnew && note.origin ? [note.origin.file] : files };
  });
}

export function compareWarnings(warnings: readonly Note[], earlier: readonly Note[]): Note[] {
  const keyOf = (note: Note): string => `${note.code} ${subjectOf(note)}`;
  const left = groupBy(earlier, keyOf);
  // A warning may quote a line, so those that read the same are paired off first.
  const same = new Set(warnings.filter((note) => left.get(keyOf(note))?.some((one) => one.message === note.message)));
  for (const note of same) left.get(keyOf(note))!.pop();
  return warnings.map((note) => ({
    ...note,
    change: same.has(note) || left.get(keyOf(note))?.pop() ? 'unchanged' : 'new',
  }));
}

/** Whether a change has made a source unread, or has touched one that was. */
export function concernsChange({ change, changedFiles = [] }: Note): boolean {
  return change === 'new' || changedFiles.length > 0;
}

/**
 * An object that is no longer read may still be there. So a fault that names one is not fixed, and the object is not
 * pruned. Returns the other findings, and a warning for each fault that can no longer be checked.
 */
export function withoutUnreadChanges(
  findings: readonly Finding[],
  before: Stack,
  after: Stack,
  unread: readonly Note[],
): { findings: Finding[]; warnings: Note[] } {
  const present = new Set(objectsIn([after]).map(({ key }) => key));
  const owners = new Map([...stacksByObject(before)].map(([{ key }, { owner }]) => [key, owner]));
  const unreadOwners = new Set(unread.flatMap(({ object }) => object?.key ?? []));
  const changed = unread.filter(concernsChange);
  // A note without an object is of a file, or of a part of an overlay or a chart, which may be in any stack.
  const mayHideAnything = changed.some(({ object }) => !object);
  const isUnderUnread = ({ key }: KubeObject): boolean => {
    const owner = owners.get(key);
    return owner ? unreadOwners.has(owner.key) || isUnderUnread(owner) : mayHideAnything;
  };
  const hiddenIn = ({ objects, change, phase, code, needed }: Finding): KubeObject | undefined => {
    // The former owner may still have the object, in a part that has become unread.
    if (code === 'data-loss' || code === 'lost-in-move')
      return needed.find(({ key }) => changed.some((note) => note.change === 'new' && note.object?.key === key));
    const missing = objects.filter(({ key }) => owners.has(key) && !present.has(key));
    // It may also have moved into any unread source that the change has touched.
    if (change === 'fixed') return missing.find((object) => changed.length > 0 || isUnderUnread(object));
    return phase === 'update' ? missing.find(isUnderUnread) : undefined;
  };

  const warnings = findings.flatMap((finding): Note[] => {
    const hidden = finding.change === 'fixed' && isFault(finding) && hiddenIn(finding);
    if (!hidden) return [];
    const message = `The ${finding.kind}[${finding.code}] of the earlier revision may remain: ${nameOf(hidden)} is no longer read.`;
    return [{ code: 'no-longer-read', message, origin: originOfFinding(finding), change: 'new' }];
  });
  return { findings: findings.filter((finding) => !hiddenIn(finding)), warnings };
}
