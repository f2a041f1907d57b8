import type { Masker } from '../../kube/secrets/mask.ts';
import { maskedThroughout, sentenceMaskerOf } from '../../kube/secrets/maskers.ts';
import type { KubeObject } from '../../model/object.ts';
import type { PageFinding, Report } from './page-data.ts';

export type ReportContents = Pick<Report, 'pictures' | 'findings' | 'notes'>;

/** Masks Secret values in every message that can quote a manifest. The cluster's own messages arrive masked. */
export function maskContents({ pictures, findings, notes }: ReportContents, mask: Masker): ReportContents {
  return {
    pictures: pictures.map((picture) => ({
      ...picture,
      cards: picture.cards.map((card) => (card.note ? { ...card, note: mask(card.note) } : card)),
      reasons: picture.reasons.map((reason) => ({ ...reason, because: mask(reason.because) })),
    })),
    findings: findings.map((finding) => maskFinding(finding, mask)),
    notes: notes.map(({ title, items }) => ({
      title,
      items: items.map((item) => ({ ...item, text: mask(item.text) })),
    })),
  };
}

function maskFinding(finding: PageFinding, mask: Masker): PageFinding {
  const { message, rootCause, remarks, help, steps, hops, repairs } = finding;
  return {
    ...finding,
    ...maskedThroughout({ message, rootCause, remarks, help }, mask),
    steps: steps.map((step) => ({ ...step, text: mask(step.text), because: mask(step.because) })),
    hops: hops.map((hop) => ({ ...hop, label: mask(hop.label) })),
    repairs: repairs?.map(({ risk, ...words }) => ({ risk, ...maskedThroughout(words, mask) })),
  };
}

/** Returns a masker for objects that no run has prepared. Names are shown on cards anyway, so they are not masked. */
export function maskerForObjects(objects: readonly KubeObject[]): Masker {
  const secrets = objects.filter(({ type }) => type === 'Secret').map(({ body }) => body);
  return sentenceMaskerOf(secrets, new Set(objects.flatMap(({ name, namespace }) => [name, namespace])));
}
