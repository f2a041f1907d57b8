import type { Masker } from '../../kube/secrets/mask.ts';
import { maskedThroughout, sentenceMaskerOf } from '../../kube/secrets/maskers.ts';
import { groupBy } from '../../model/collections.ts';
import type { Note } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { locationText, objectRefOf } from './object-ref.ts';
import type { NoteSection, Report } from './page-data.ts';

export type ReportContents = Pick<Report, 'pictures' | 'findings' | 'notes'>;

/** Merges the parts, drops duplicate notes, and masks Secret values in every text that can quote a manifest. */
export function mergeContents(parts: readonly Partial<ReportContents>[], mask: Masker): ReportContents {
  const masked = <T>(value: T): T => maskedThroughout(value, mask);
  const sections = groupBy(
    parts.flatMap(({ notes = [] }) => notes),
    ({ title }) => title,
  );
  return {
    pictures: parts
      .flatMap(({ pictures = [] }) => pictures)
      .map((picture) => ({
        ...picture,
        cards: picture.cards.map((card) => ({ ...card, note: masked(card.note) })),
        reasons: masked(picture.reasons),
      })),
    findings: parts
      .flatMap(({ findings = [] }) => findings)
      .map((one) => ({ ...masked(one), picture: one.picture, tone: one.tone })),
    notes: [...sections].map(([title, lists]) => {
      const items = new Map(lists.flatMap((list) => list.items).map((item) => [`${item.text} ${item.object}`, item]));
      return { title, items: masked([...items.values()]) };
    }),
  };
}

export function noteSectionOf(
  title: string,
  notes: readonly Pick<Note, 'message' | 'object' | 'origin'>[],
): NoteSection {
  const items = notes.map(({ message, object, origin = object?.origin }) => ({
    text: message,
    place: locationText(origin),
    object: object && objectRefOf(object).id,
  }));
  return { title, items };
}

/** Returns a masker for objects that no run has prepared. Names are shown on cards anyway, so they are not masked. */
export function maskerForObjects(objects: readonly KubeObject[]): Masker {
  const secrets = objects.filter(({ type }) => type === 'Secret').map(({ body }) => body);
  return sentenceMaskerOf(secrets, new Set(objects.flatMap(({ name, namespace }) => [name, namespace])));
}
